#pragma once

#include <span>

#include "tuner/expr/syntax.hpp"

namespace autotune::tuner {

/// The value of a resolved tree. It allocates only to make a list or a string. Throws ExpressionError.
Value evaluate_node(const Node& node, std::span<const Value> slots, Effort& effort);

}  // namespace autotune::tuner
