#pragma once

#include <cuda.h>

#include <optional>
#include <string>

#include "base/files.hpp"

namespace autotune::jit {

/// What was seen on a machine whose GPU cannot be used.
struct Symptoms {
  fs::path named_library;  ///< From AUTOTUNE_DRIVER.
  fs::path library;        ///< The library that opened, if one did.
  std::string load_error;
  CUresult init_result = CUDA_SUCCESS;
  std::string init_error;
  std::optional<std::string> visible_devices;

  bool in_container = false;
  bool kernel_module = false;  ///< NVIDIA's kernel module is loaded on the host.
  bool device_files = false;
  fs::path forbidden_file;  ///< A device file that this user may not open.
  fs::path stub;            ///< The toolkit's link-time stub, if it is installed.
};

struct Diagnosis {
  std::string cause;
  std::string remedy;
};

/// Fills in the symptoms that show in the file system under `root`.
void examine_system(const fs::path& root, Symptoms& symptoms);

Diagnosis diagnose(const Symptoms& symptoms);

}  // namespace autotune::jit
