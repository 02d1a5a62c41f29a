#pragma once

#include "jit/source/translation.hpp"

namespace autotune::jit {

/// Lines to add to the `log` of a failed compile, where it would puzzle someone who is used to nvcc.
std::string advice_on(const Translation& translation, std::string_view log);

}  // namespace autotune::jit
