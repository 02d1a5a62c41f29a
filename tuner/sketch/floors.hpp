// Finds the lower bounds that a buffer of any size has always kept. A call that breaks one is rehearsed.
#pragma once

#include "tuner/sketch/pattern.hpp"

namespace autotune::tuner {

/// The sizes of one call, and the elements that the buffer had in it.
struct LengthExample {
  std::vector<std::int64_t> sizes;  ///< As in the present call's pattern; -1 for one that this call lacked.
  std::int64_t count = 0;
};

/// The kernel may need any multiple of any of the `products`, or a little more, as in `n + 1`. `examples`
/// has the present call first, and the oldest last.
std::vector<Pattern::Floor> find_floors(std::span<const Pattern::Product> products,
                                        std::span<const LengthExample> examples);

bool has_always_held(const Pattern::Floor& floor, std::span<const LengthExample> examples);

}  // namespace autotune::tuner
