#pragma once

#include <string>
#include <vector>

namespace autotune::tuner {

/// Those that `strategy_named` knows.
inline std::vector<std::string> strategy_names() { return {"auto", "exhaustive", "random"}; }

}  // namespace autotune::tuner
