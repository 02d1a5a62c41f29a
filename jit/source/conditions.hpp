#pragma once

#include "jit/source/macros.hpp"
#include "jit/source/outline.hpp"

namespace autotune::jit {

/// Whether the condition of an #if, #ifdef, #ifndef or #elif holds, by C's arithmetic. The result is empty if
/// it depends on what `lookup` does not know, or is malformed.
std::optional<bool> holds(const Directive& condition, const MacroLookup& lookup);

}  // namespace autotune::jit
