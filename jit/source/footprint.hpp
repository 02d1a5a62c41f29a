#pragma once

#include <optional>
#include <set>
#include <string>

#include "jit/source/recipe.hpp"

namespace autotune::jit {

struct DeviceCode;
struct Outline;

/// What a source leaves behind for the text after it. A program that holds the source several times, each in
/// a namespace, must take the macros back, and have the compiler check that the names hide nothing.
struct Footprint {
  std::set<std::string> names;            ///< What it declares in any namespace.
  std::set<std::string> macros;           ///< What it defines or undefines.
  std::set<std::string> default_macros;   ///< What it defines only under an #ifndef of the same name.
  std::set<std::string> used_namespaces;  ///< What its using-directives name.

  bool operator==(const Footprint&) const = default;
};

/// Empty if the source might mean something else inside a namespace, or has variables in GPU memory. `files`
/// are the outlines of the recipe's files, and `included` the toolkit's headers that stand before them, as
/// #include spells them. The values of the parameters count only by the names in them.
std::optional<Footprint> footprint_of(const Recipe& recipe, const std::vector<Outline>& files,
                                      const DeviceCode& code, const std::set<std::string_view>& included);

}  // namespace autotune::jit
