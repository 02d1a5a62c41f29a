#pragma once

#include <string>

#include "jit/source/device_code.hpp"

namespace autotune::jit {

/// What `code` uses of the standard library, mapped to libcu++ or to NVRTC's built-ins. It goes by the names
/// that are used, not by the headers that are included, since nvcc includes many by itself and most are there
/// for the host. Names in `taken` are the source's own.
struct StandardLibrary {
  std::vector<std::string> headers;  ///< These headers of libcu++ must come before the declarations.
  std::string declarations;
};
StandardLibrary standard_library(const DeviceCode& code, const Words& taken);

/// Whether the compiler itself may have functions of this name for the device.
bool is_built_in(std::string_view name);

}  // namespace autotune::jit
