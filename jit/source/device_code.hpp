#pragma once

#include <set>
#include <string>

#include "jit/source/outline.hpp"

namespace autotune::jit {

/// Which parts of a source that was written for nvcc are meant for the GPU. NVRTC refuses all others.
struct DeviceCode {
  std::set<const Declaration*> left_out;  ///< Host functions and variables, and what only they need.
  std::set<const Declaration*> rivals;  ///< Those of the functions whose signatures stay; see overloads.hpp.
  Words specifier_macros;  ///< Those that stand for no more than `inline`, `__host__` and the like.
  Words host_names;        ///< Of the host's functions and variables.
  Words mentioned;         ///< The identifiers of what stays, with its macros expanded.
  Words tested;            ///< The macros of which a condition asks only whether they are defined.
  Words of_std;            ///< Those that it writes as std::NAME.
  Words of_thrust;         ///< The same for thrust::NAME.
  bool uses_namespace_std = false;
  bool has_plain_functions = false;  ///< Some that stay have no __device__, as constexpr ones need none.
};

/// `outside` is text that may name things too: the kernel's name, the parameters' values and the options.
/// With `keep_all`, nothing counts as host code.
DeviceCode find_device_code(const std::vector<Outline>& files, std::string_view outside, bool keep_all);

}  // namespace autotune::jit
