#pragma once

#include <string_view>

namespace autotune::tuner {

/// Throws an input Error for TOML that would crash or stall toml++ 3.3, and leaves other mistakes to toml++.
/// That library recurses for each part of a dotted key, takes quadratic time in the number of tables, and has
/// undefined behaviour when it tests many letters beyond ASCII for white space.
void check_toml_shape(std::string_view text, std::string_view file);

}  // namespace autotune::tuner
