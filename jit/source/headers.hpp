#pragma once

#include <string>

#include "jit/source/device_code.hpp"
#include "jit/source/host_macros.hpp"

// What is known about headers that are not the user's own. Their names come without brackets or quotes.
namespace autotune::jit {

/// Whether `header` belongs to the C or C++ standard library.
bool is_standard_header(std::string_view header);

/// Whether `header` belongs to the standard library or to the system.
bool is_system_header(std::string_view header);

/// Whether `header` is one of those that a PyTorch extension includes, for which supplied/pytorch.cuh stands
/// in.
bool is_pytorch_header(std::string_view header);

/// Whether it is known which macros `header` may define.
bool is_known_header(std::string_view header);

/// Whether `header` may bring some of the macros of `group`.
bool may_define(std::string_view header, const MacroGroup& group);

/// Whether `header` serves the host, and `code` uses nothing of it.
bool is_unused_header(std::string_view header, const DeviceCode& code);

/// Whether `header` is one of the host's helpers from NVIDIA's samples, which are often copied without them.
bool is_sample_helper(std::string_view header);

/// The headers that `code` needs and gets under nvcc through one of those `included`, which may be left out.
/// Names in `taken` are the source's own.
std::vector<std::string> implied_headers(const DeviceCode& code, const Words& included, const Words& taken);

/// Headers, by name, that stand in for ones that the toolkit includes or has, and that NVRTC cannot compile.
/// Unless `whole`, they have only the parts that `code` seems to use.
std::map<std::string, std::string> substitute_headers(const DeviceCode& code, bool whole);

/// Definitions that make libcu++ and CUB leave out what `code` cannot be using. Even precompiled, a header
/// costs each variant time in proportion to its size.
std::string macros_to_trim_headers(const DeviceCode& code);

}  // namespace autotune::jit
