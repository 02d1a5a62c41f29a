#pragma once

#include "tuner/problem/binding.hpp"

namespace autotune::tuner {

bool reads_device(const Spec& spec, const Expression& expression);

/// Throws an input Error, before any buffer is made, if a size, a value, a fill, `bytes` or `flops` is bad or
/// over its limit, here or at a size of `verify.problems`. Unless `real_device`, what reads the device is
/// left out.
void check_values(const Binding& binding, bool real_device);

}  // namespace autotune::tuner
