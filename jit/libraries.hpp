#pragma once

#include <map>

#include "jit/device_code.hpp"

// What nvcc gives a kernel and NVRTC does not: the standard library, and headers that serve the host too.
namespace autotune::jit {

/// Whether `header`, without its brackets, belongs to the C or C++ standard library.
bool is_standard_header(std::string_view header);

/// Whether `header` is one of the toolkit's for the host, of which `code` uses nothing.
bool is_idle_header(std::string_view header, const DeviceCode& code);

/// What `code` uses of the standard library, mapped to libcu++ or to NVRTC's built-ins. It goes by the names
/// that are used, not by the headers that are included, since nvcc includes many by itself and most are there
/// for the host. Names in `taken` are the source's own.
struct StandardLibrary {
  std::vector<std::string> headers;  ///< Of libcu++, to be included first.
  std::string declarations;
};
StandardLibrary standard_library(const DeviceCode& code, const Words& taken);

/// Headers, by name, that stand in for ones that the toolkit includes or has, and that NVRTC cannot compile.
/// Unless `whole`, they have only the parts that `code` seems to use.
std::map<std::string, std::string> substitute_headers(const DeviceCode& code, bool whole);

/// Definitions that make libcu++ and CUB leave out what `code` cannot be using. Even precompiled, a header
/// costs each variant time in proportion to its size.
std::string lightening_macros(const DeviceCode& code);

}  // namespace autotune::jit
