#pragma once

#include "jit/source/edits.hpp"
#include "jit/source/outline.hpp"

namespace autotune::jit {

/// Where `declared` has a constant such as `const int TILE = 16`, and TILE is one of `parameters`, gives it
/// the parameter's value. It keeps its type and scope, and the macro ends there. Returns those parameters.
Macros override_constants(const Declaration& declared, const Macros& parameters, Edits& edits);

}  // namespace autotune::jit
