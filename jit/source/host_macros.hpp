#pragma once

#include "jit/source/macros.hpp"

// The macros that a source gets under nvcc from the host's compiler and from headers that NVRTC never reads.
// Those of the compiler and the C library are recorded when autotune is built, but for their versions, which
// the installed compiler is asked for when a source first names one.
namespace autotune::jit {

/// The macros that come with the same headers.
struct MacroGroup {
  std::string_view name;
  std::string_view macros;    ///< Patterns for those whose definitions are not recorded.
  std::string_view headers;   ///< Patterns for the headers that are sure to define the recorded ones.
  std::string_view doubtful;  ///< Patterns for the headers that may define any of them.
};

/// The first group is there without any header.
const std::vector<MacroGroup>& macro_groups();

struct HostMacro {
  const MacroGroup* group = nullptr;  ///< Null for a name that is no such macro.
  std::string_view line;              ///< Its #define, if that is recorded.
};

/// `name` may have been through `private_name`.
HostMacro find_host_macro(std::string_view name);

inline constexpr std::string_view kPrivatePrefix = "__autotune_";

/// The toolkit's headers would take a macro such as __GNUC__ for a sign that NVRTC has GCC's features. So the
/// source gets those with a leading underscore under other names. Any other name is returned as it is.
std::string private_name(std::string_view name);
std::string_view public_name(std::string_view name);

/// The lines that define `names`, and what their definitions need, under their private names.
std::string lines_to_define(const Tokens& names);

/// The text of a file in supplied/.
std::string_view supplied_text(std::string_view name);

}  // namespace autotune::jit
