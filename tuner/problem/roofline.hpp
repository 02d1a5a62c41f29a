#pragma once

#include "tuner/problem/binding.hpp"

namespace autotune::tuner {

/// From the spec's `bytes` and `flops`, and the GPU's peak rates.
cache::Roofline roofline_of(const Binding& binding);

}  // namespace autotune::tuner
