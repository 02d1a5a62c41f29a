#pragma once

#include <string>

#include "jit/source/outline.hpp"

namespace autotune::jit {

/// Which parts of a source that was written for nvcc are meant for the GPU. NVRTC refuses all others.
struct DeviceCode {
  std::set<const Declaration*> left_out;         ///< Host functions and variables, and what only they need.
  std::set<const Declaration*> kept_signatures;  ///< Left-out functions that overload one for the device.
  std::set<const Declaration*> only_declared;  ///< Left-out classes that device code names, as for a pointer.
  std::set<const Declaration*> hiding;         ///< Left-out variables that may hide a name from device code.
  std::set<const Declaration*> defaulted;      ///< Members such as `__host__ A() = default;`, which stay.
  /// What cannot be left out without changing what device code means: a token of it, and the cause.
  std::vector<std::pair<std::string_view, std::string>> refusals;
  Definitions macros;      ///< The words in all definitions of each macro.
  Words named_outside;     ///< The words of `outside`.
  Words specifier_macros;  ///< The macros that stand for no more than `inline`, `__host__` and the like.
  Words host_names;        ///< The names of the host's functions and variables.
  Words mentioned;         ///< The identifiers in the code that stays, and in the macros that it uses.
  Words tested;            ///< The macros of which a condition asks only whether they are defined.
  Words of_std;            ///< The names that the code that stays writes as std::NAME.
  Words of_thrust;         ///< The names that it writes as thrust::NAME.
  bool names_pytorch = false;
  bool uses_namespace_std = false;
  bool has_plain_functions = false;  ///< A function that stays may lack __device__, as a constexpr one does.
};

/// `outside` is text that may name things too: the kernel's name, the parameters' values and the options.
/// With `keep_all`, nothing counts as host code.
DeviceCode find_device_code(const std::vector<Outline>& files, std::string_view outside, bool keep_all);

}  // namespace autotune::jit
