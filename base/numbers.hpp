#pragma once

#include <type_traits>

namespace autotune {

/// The least multiple of `step` that is at least `value`, which must not be negative.
template <class Integer>
constexpr Integer round_up(Integer value, std::type_identity_t<Integer> step) {
  return (value + step - 1) / step * step;
}

}  // namespace autotune
