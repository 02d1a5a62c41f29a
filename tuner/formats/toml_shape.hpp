#pragma once

#include <string_view>

namespace autotune::tuner {

/// Refuses TOML that toml++ 3.3 cannot take. It recurses for each part of a dotted key, it searches a plain
/// list of the tables that such keys and headers made, and its test for white space is undefined for many
/// letters beyond ASCII. Other mistakes are left to it.
void check_toml_shape(std::string_view text, std::string_view file);

}  // namespace autotune::tuner
