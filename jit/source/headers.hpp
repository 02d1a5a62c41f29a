#pragma once

#include <string>

#include "jit/source/device_code.hpp"

// What is known about headers that are not the user's own. Their names come without brackets or quotes.
namespace autotune::jit {

/// Whether `header` belongs to the C or C++ standard library.
bool is_standard_header(std::string_view header);

/// Whether `header` serves the host, and `code` uses nothing of it.
bool is_unused_header(std::string_view header, const DeviceCode& code);

/// Whether `header` is one of the host's helpers from NVIDIA's samples, which are often copied without them.
bool is_sample_helper(std::string_view header);

/// The parts of Thrust that `code` may use through a header that is left out as unused.
std::vector<std::string> thrust_headers(const DeviceCode& code);

/// Headers, by name, that stand in for ones that the toolkit includes or has, and that NVRTC cannot compile.
/// Unless `whole`, they have only the parts that `code` seems to use.
std::map<std::string, std::string> substitute_headers(const DeviceCode& code, bool whole);

/// Definitions that make libcu++ and CUB leave out what `code` cannot be using. Even precompiled, a header
/// costs each variant time in proportion to its size.
std::string macros_to_trim_headers(const DeviceCode& code);

}  // namespace autotune::jit
