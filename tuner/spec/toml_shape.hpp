#pragma once

#include <string_view>

namespace autotune::tuner {

/// Refuses TOML that toml++ cannot afford: it recurses for each part of a dotted key, and searches a plain
/// list of the tables that such keys and headers made. Mistakes of syntax are left to it.
void check_toml_shape(std::string_view text, std::string_view file);

}  // namespace autotune::tuner
