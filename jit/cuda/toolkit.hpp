#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"
#include "jit/cuda/device.hpp"

namespace autotune::jit {

/// An NVRTC, the CUDA headers that belong with it, and the nvcc for what it cannot compile.
struct Toolkit {
  std::string path;
  int version = 0;  ///< 13000 for 13.0.
  std::vector<int> architectures;
  std::vector<std::string> include_folders;  ///< Empty if no headers of this version were found.
  std::string headers_version;
  std::string nvcc;  ///< Empty if there is none.

  [[nodiscard]] std::string describe() const;
};

/// "13.0" for 13000.
std::string cuda_version_text(int version);

/// Files to try as NVRTC, the best one for `device` first.
std::vector<fs::path> nvrtc_candidates(const Environment& environment, const Device& device);

/// Fills in the headers of `toolkit`, whose path and version are set. Headers of another major version are
/// never taken, and those of the same minor version are preferred.
void find_headers(const Environment& environment, Toolkit& toolkit);

/// The nvcc that AUTOTUNE_NVCC names, or else the first on the path, beside NVRTC or in another installation.
std::string find_nvcc(const Environment& environment, const Toolkit& toolkit);

/// What to compile for so that the result runs on `device`: "sm_90", or PTX such as "compute_121" for a GPU
/// newer than this NVRTC. Throws an environment Error that names a version that would work.
std::string choose_target(const Toolkit& toolkit, const Device& device);

}  // namespace autotune::jit
