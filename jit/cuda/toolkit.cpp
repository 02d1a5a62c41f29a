#include "jit/cuda/toolkit.hpp"

#include <glob.h>

#include <algorithm>
#include <fstream>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::jit {
namespace {

/// Folders that may hold lib/libnvrtc.so.N or include/cuda.h, the most specific first.
std::vector<fs::path> installation_roots(const Environment& environment) {
  std::vector<fs::path> roots;
  // NVIDIA's wheels: beside ours in site-packages, or in the build folder where the scripts put them.
  fs::path folder = own_folder();
  for (int level = 0; level < 3; ++level, folder = folder.parent_path())
    for (const char* wheel : {"nvidia/cu13", "nvidia/cuda_nvrtc"}) roots.push_back(folder / wheel);
  roots.insert(roots.end(), environment.toolkits.begin(), environment.toolkits.end());
  roots.emplace_back("/usr/local/cuda");
  glob_t versions{};
  if (glob("/usr/local/cuda-*", 0, nullptr, &versions) == 0)
    for (std::size_t i = versions.gl_pathc; i-- > 0;) roots.emplace_back(versions.gl_pathv[i]);
  globfree(&versions);
  roots.emplace_back("/opt/cuda");
  return roots;
}

/// The value of `#define name` in `header`, or 0.
int defined_number(const fs::path& header, std::string_view name) {
  std::ifstream file(header);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("#define")) continue;
    const auto words = split(line, " \t");
    if (words.size() > 2 && words[1] == name) return to_number<int>(words[2]).value_or(0);
  }
  return 0;
}

std::string how_to_install(int major) {
  return fmt::format("(pip install {}) and name its libnvrtc.so.{} in AUTOTUNE_NVRTC",
                     major == 12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc", major);
}

}  // namespace

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string Toolkit::describe() const {
  return fmt::format("NVRTC {} ({})", cuda_version_text(version), path);
}

std::vector<fs::path> nvrtc_candidates(const Environment& environment, const Device& device) {
  if (!environment.nvrtc.empty()) return {environment.nvrtc};
  std::array<const char*, 2> names{"libnvrtc.so.13", "libnvrtc.so.12"};
  const bool needs_12 =
      (device.cc != 0 && device.cc < 75) || (device.driver_cuda != 0 && device.driver_cuda < 13000);
  if (needs_12) std::swap(names[0], names[1]);
  const std::vector<fs::path> roots = installation_roots(environment);
  std::vector<fs::path> candidates;
  for (const char* name : names) {
    for (const fs::path& root : roots)
      for (const char* lib : {"lib64", "lib"})
        if (path_exists(root / lib / name)) candidates.push_back(root / lib / name);
    candidates.emplace_back(name);  // Wherever the dynamic loader finds it.
  }
  return candidates;
}

void find_headers(const Environment& environment, Toolkit& toolkit) {
  const fs::path own_root = fs::path(toolkit.path).parent_path().parent_path();
  const fs::path wheels = own_root.parent_path();
  std::vector<fs::path> roots{own_root, wheels / "cuda_runtime"};
  for (const fs::path& root : installation_roots(environment)) roots.push_back(root);
  roots.emplace_back("/usr");

  fs::path include;
  int version = 0;
  for (const fs::path& root : roots) {
    for (const char* folder : {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"}) {
      if (version == toolkit.version) break;
      const int found = defined_number(root / folder / "cuda.h", "CUDA_VERSION");
      if (found == toolkit.version || (version == 0 && found / 1000 == toolkit.version / 1000)) {
        include = root / folder;
        version = found;
      }
    }
  }
  if (version == 0) return;

  // CUDA 13 keeps libcu++ and CUB in a subfolder. CUDA 12's wheels keep them, and crt/, in other wheels.
  const fs::path siblings = include.parent_path().parent_path();
  int cccl = 0;
  std::error_code ignored;
  for (const fs::path& folder :
       {include, include / "cccl", siblings / "cuda_cccl/include", siblings / "cuda_nvcc/include"}) {
    if (!fs::is_directory(folder, ignored)) continue;
    toolkit.include_folders.push_back(folder.string());
    if (cccl == 0) cccl = defined_number(folder / "cub/version.cuh", "CUB_VERSION");
  }
  toolkit.headers_version =
      cuda_version_text(version) + (cccl != 0 ? fmt::format(" with CCCL {}", cccl) : "");
}

std::string find_nvcc(const Environment& environment, const Toolkit& toolkit) {
  if (environment.nvcc == "none") return {};
  if (environment.nvcc.has_parent_path()) return fs::absolute(environment.nvcc);
  std::vector<fs::path> folders;
  for (const std::string& folder : split(variable("PATH"), ":"))
    if (folder.starts_with('/')) folders.emplace_back(folder);
  // A toolkit keeps NVRTC in lib64/ or in targets/SYSTEM/lib/.
  for (const char* relative : {"../bin", "../../../bin"})
    folders.push_back((fs::path(toolkit.path).parent_path() / relative).lexically_normal());
  for (const fs::path& root : installation_roots(environment)) folders.push_back(root / "bin");
  for (const fs::path& folder : folders)
    if (const fs::path program = folder / (environment.nvcc.empty() ? "nvcc" : environment.nvcc);
        is_plain_file(program))
      return program;
  return environment.nvcc;
}

std::string choose_target(const Toolkit& toolkit, const Device& device) {
  if (device.driver_cuda != 0 && device.driver_cuda / 1000 < toolkit.version / 1000)
    fail_environment(
        "the driver is too old for this NVRTC: driver {} runs CUDA {}, and {} needs CUDA {}. Upgrade the "
        "driver, or install NVRTC 12 {}",
        device.driver, cuda_version_text(device.driver_cuda), toolkit.describe(), toolkit.version / 1000,
        how_to_install(12));

  const std::vector<int>& known = toolkit.architectures;
  const auto next = std::upper_bound(known.begin(), known.end(), device.cc);
  if (next == known.begin())
    fail_environment("the GPU is too old for this NVRTC: {} starts at sm_{}, and was asked for {}. {}",
                     toolkit.describe(), known.front(), device.describe(),
                     device.cc >= 50
                         ? "Install NVRTC 12.9, which starts at sm_50, " + how_to_install(12)
                         : "NVRTC 11.8 is the last for such a GPU, and autotune needs 12 or later");
  const int nearest = *std::prev(next);
  if (nearest == device.cc) return fmt::format("sm_{}", device.cc);
  // A driver takes a cubin from any NVRTC of its major version, but no PTX newer than itself.
  if (device.driver_cuda != 0 && device.driver_cuda < toolkit.version)
    fail_environment(
        "the GPU is too new for this NVRTC: {} does not know {}, and the driver, at CUDA {}, cannot take its "
        "PTX. Upgrade the driver to CUDA {} or later",
        toolkit.describe(), device.describe(), cuda_version_text(device.driver_cuda),
        cuda_version_text(toolkit.version));
  return fmt::format("compute_{}", nearest);
}

}  // namespace autotune::jit
