#include "jit/cuda/diagnosis.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace autotune::jit {
namespace {

constexpr const char* kInstallDriver =
    "On a machine with an NVIDIA GPU, install the driver (Debian: apt install nvidia-driver; Ubuntu: "
    "ubuntu-drivers install) and reboot";

Diagnosis container_without_gpu(std::string_view evidence) {
  return {fmt::format("this container was started without the GPU ({})", evidence),
          "On a host with an NVIDIA GPU and the NVIDIA Container Toolkit, start it with `docker run --gpus "
          "all` or `podman run --device nvidia.com/gpu=all`, or request nvidia.com/gpu in Kubernetes"};
}

Diagnosis missing_library(const Symptoms& seen) {
  if (!seen.named_library.empty())
    return {
        fmt::format("no driver library: AUTOTUNE_DRIVER names one that does not load ({})", seen.load_error),
        "Correct or unset AUTOTUNE_DRIVER"};
  if (seen.in_container && !seen.device_files)
    return container_without_gpu("it has no driver library libcuda.so.1 and no /dev/nvidia*");
  if (seen.kernel_module || seen.device_files)
    return {"no driver library: the kernel module is loaded, but libcuda.so.1 was not found",
            "Install the driver's user-space part (Debian: libcuda1; Ubuntu: libnvidia-compute-*), or name "
            "it in AUTOTUNE_DRIVER; in a container, add `compute` to NVIDIA_DRIVER_CAPABILITIES"};
  if (!seen.stub.empty())
    return {fmt::format("no driver library: libcuda.so.1 was not found, only the toolkit's stub {}",
                        seen.stub.string()),
            kInstallDriver};
  return {"no driver library: libcuda.so.1 was not found", kInstallDriver};
}

}  // namespace

void examine_system(const fs::path& root, Symptoms& symptoms) {
  std::error_code ignored;
  const auto present = [&](const char* path) { return path_exists(root / path); };
  symptoms.in_container = present(".dockerenv") || present("run/.containerenv") ||
                          present(".singularity.d") || present("run/secrets/kubernetes.io");
  symptoms.kernel_module = present("proc/driver/nvidia/version") || present("sys/module/nvidia");
  symptoms.device_files = present("dev/nvidiactl") || present("dev/dxg") || present("dev/nvmap");
  for (const auto& entry : fs::directory_iterator(root / "dev", ignored)) {
    const std::string name = entry.path().filename().string();
    const bool needed =
        name == "nvidiactl" || name == "nvidia-uvm" || name == "nvmap" ||
        (name.starts_with("nvidia") && name.find_first_not_of("0123456789", 6) == std::string::npos);
    if (needed && access(entry.path().c_str(), R_OK | W_OK) != 0) symptoms.forbidden_file = entry.path();
  }
  if (present("usr/local/cuda/lib64/stubs/libcuda.so"))
    symptoms.stub = root / "usr/local/cuda/lib64/stubs/libcuda.so";
}

Diagnosis diagnose(const Symptoms& seen) {
  if (seen.library.empty()) return missing_library(seen);
  if (seen.init_result == CUDA_ERROR_STUB_LIBRARY)
    return {
        fmt::format("{} is only the toolkit's stub of the driver, meant for linking", seen.library.string()),
        "Take its folder out of LD_LIBRARY_PATH, or unset AUTOTUNE_DRIVER, and install the NVIDIA driver if "
        "it is missing"};
  if (seen.init_result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH ||
      seen.init_result == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE)
    return {
        fmt::format("{} does not match the loaded kernel module: {}", seen.library.string(), seen.init_error),
        "Reboot if the driver was just upgraded, and take any cuda/compat folder out of the library path"};
  if (!seen.forbidden_file.empty())
    return {fmt::format("no permission to open {}", seen.forbidden_file.string()),
            "Add this user to the file's group (often `video`) and log in again; under a scheduler, ask for "
            "a GPU"};
  const bool none_found =
      seen.init_result == CUDA_ERROR_NO_DEVICE || seen.init_result == CUDA_ERROR_INVALID_DEVICE;
  if (none_found && seen.visible_devices)
    return {fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" hides every device", *seen.visible_devices),
            "Unset it, or set it to an index or UUID that `nvidia-smi -L` lists"};
  if (seen.in_container && !seen.device_files && seen.kernel_module)
    return container_without_gpu("the host has a driver, but there is no /dev/nvidia* in here");
  if (none_found)
    return {"no device: the driver is installed, but no CUDA-capable device is detected",
            "Check that `lspci` and `nvidia-smi` show the GPU, and that the kernel module is loaded "
            "(modprobe nvidia)"};
  return {fmt::format("the driver {} does not start: {}", seen.library.string(), seen.init_error),
          "Check `nvidia-smi` and `dmesg` for a fault; after a suspend, reload the nvidia_uvm module"};
}

}  // namespace autotune::jit
