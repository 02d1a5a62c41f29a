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

/// Whether device code can have `std::name`.
bool is_supplied_in_std(std::string_view name);

/// The text of libcu++'s <cuda/std/cstdint>, with the host's types in place of those that it has for NVRTC.
std::string with_host_integers(std::string_view header);

/// With arguments of different types, these work in double.
inline constexpr std::string_view kBinaryMath =
    "atan2 copysign fdim fmax fmin fmod hypot nextafter remainder";

/// NVRTC's overloads of these functions differ from nvcc's, so a source gets others under private names.
inline bool has_own_overloads(std::string_view name) {
  return among(name, "pow isfinite isinf isnan signbit");
}

/// Whether a library's templates look for a function of this name in the namespaces of their arguments'
/// types.
inline bool is_customization(std::string_view name) {
  return matches(name, "swap iter_* get begin end rbegin rend size data empty query tag_invoke *_property");
}

/// Whether a library's templates may call a function of this name on any type of number.
bool is_math_function(std::string_view name);

/// Whether the compiler itself may have functions of this name for the device.
bool is_built_in(std::string_view name);

}  // namespace autotune::jit
