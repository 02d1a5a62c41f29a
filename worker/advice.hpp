#pragma once

#include "tuner/measure/workload.hpp"

namespace autotune::tuner {

/// Sorts the bits of numbers by their values, with NaNs last.
std::vector<Bits> sorted(std::vector<Bits> elements, Scalar type);

/// An output that failed its comparison.
struct Mismatch {
  const View& view;
  std::vector<Bits> actual;
  std::vector<Bits> expected;
  double relative = 0;
  double absolute = 0;
  Bits wrong = 0;
  double largest_difference = 0;
  bool skipped = false;  ///< It has elements that only the reference wrote.
};

/// Names the narrowest key of the spec under which it would pass, for the case that both results are right.
/// Empty where no key should excuse it.
std::string advice(Mismatch mismatch);

}  // namespace autotune::tuner
