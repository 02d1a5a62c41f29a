#pragma once

#include <string>
#include <vector>

namespace autotune::jit {

/// Those that `absent_device` knows, such as "sm_90".
std::vector<std::string> architecture_names();

}  // namespace autotune::jit
