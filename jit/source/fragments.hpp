#pragma once

#include "jit/source/outline.hpp"
#include "jit/source/sources.hpp"

namespace autotune::jit {

/// Finds the files that are included only inside declarations, as a table's values or a kernel's statements
/// are. Each becomes one declaration, and one of the `fragments` of those that include it.
void link_fragments(std::vector<Outline>& files, const Sources& sources);

}  // namespace autotune::jit
