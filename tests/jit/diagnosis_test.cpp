#include <unistd.h>

#include "jit/cuda/diagnosis.hpp"
#include "tests/base/checks.hpp"

namespace autotune::jit {
namespace {

TEST(Diagnose, TellsEachCauseApartAndGivesItsRemedy) {
  struct Case {
    Symptoms seen;
    const char* cause;
    const char* remedy;
  };
  const CUresult none = CUDA_ERROR_NO_DEVICE;
  const std::vector<Case> cases{
      {{}, "no driver library: libcuda.so.1 was not found", "install the driver"},
      {{.named_library = "x.so", .load_error = "bad ELF"}, "bad ELF", "unset AUTOTUNE_DRIVER"},
      {{.in_container = true}, "started without the GPU", "--gpus all"},
      {{.kernel_module = true}, "the kernel module is loaded", "user-space"},
      {{.in_container = true, .device_files = true}, "no driver library", "NVIDIA_DRIVER_CAPABILITIES"},
      {{.stub = "stubs/libcuda.so"}, "only the toolkit's stub stubs/libcuda.so", "install the driver"},
      {{.library = "l.so", .init_result = CUDA_ERROR_STUB_LIBRARY},
       "l.so is only the toolkit's stub",
       "LD_LIBRARY_PATH"},
      {{.library = "l.so", .init_result = CUDA_ERROR_SYSTEM_DRIVER_MISMATCH}, "does not match", "Reboot"},
      {{.library = "l.so", .init_result = CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE},
       "does not match",
       "cuda/compat"},
      {{.library = "l.so", .init_result = none, .forbidden_file = "/dev/nvidia0"},
       "no permission to open /dev/nvidia0",
       "group"},
      {{.library = "l.so", .init_result = none, .visible_devices = ""},
       "CUDA_VISIBLE_DEVICES=\"\" hides",
       "Unset"},
      {{.library = "l.so", .init_result = none, .in_container = true, .kernel_module = true},
       "the host has a driver",
       "--gpus all"},
      {{.library = "l.so", .init_result = none}, "no device", "lspci"},
      {{.library = "l.so", .init_result = CUDA_ERROR_UNKNOWN, .init_error = "odd", .visible_devices = "0"},
       "does not start: odd",
       "dmesg"}};
  for (const Case& each : cases) {
    EXPECT_HAS(diagnose(each.seen).cause, each.cause);
    EXPECT_HAS(diagnose(each.seen).remedy, each.remedy);
  }
}

TEST(Diagnose, ReadsTheSymptomsFromTheFileSystem) {
  Scratch root;
  Symptoms seen;
  examine_system(root.path(), seen);
  EXPECT_FALSE(seen.in_container || seen.kernel_module || seen.device_files || !seen.stub.empty());
  for (const char* file :
       {".dockerenv", "proc/driver/nvidia/version", "dev/nvidiactl", "usr/local/cuda/lib64/stubs/libcuda.so"})
    root.write(file, "");
  examine_system(root.path(), seen);
  EXPECT_TRUE(seen.in_container && seen.kernel_module && seen.device_files && !seen.stub.empty());
  EXPECT_EQ(seen.forbidden_file, "");
}

TEST(Diagnose, FindsAForbiddenDeviceFile) {
  if (geteuid() == 0) GTEST_SKIP() << "root may open any file";
  Scratch root;
  for (const char* file : {"dev/nvidia0", "dev/nvidia-modeset"})
    fs::permissions(root.write(file, ""), fs::perms::owner_read);
  Symptoms seen;
  examine_system(root.path(), seen);
  EXPECT_EQ(seen.forbidden_file, root / "dev/nvidia0");
}

}  // namespace
}  // namespace autotune::jit
