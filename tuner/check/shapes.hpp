// The numbers from which probes are made.
#pragma once

#include "tuner/problem/binding.hpp"

namespace autotune::tuner {

/// The distinct primes of `number`, in rising order. A factor that has no divisor below 65,536 counts as a
/// prime.
std::vector<std::int64_t> prime_factors(std::int64_t number);

/// All divisors of `number`, in rising order.
std::vector<std::int64_t> divisors_of(std::int64_t number);

/// The integers of `config` from 2 up, and their products in pairs and triples, the least first. A need is
/// most often a multiple of one of them.
std::vector<std::int64_t> numbers_of(const Config& config);

/// Makes sizes that are multiples of given divisors, and of as little else as can be.
class RaggedSizes {
 public:
  RaggedSizes(const Spec& spec, Sizes own);

  /// `divisor` times 1 or a prime that divides none of the own sizes: the largest that is at most `limit`, or
  /// the least that is over it.
  [[nodiscard]] std::int64_t ragged_below(std::int64_t limit, std::int64_t divisor) const;
  [[nodiscard]] std::int64_t ragged_above(std::int64_t limit, std::int64_t divisor) const;

  /// `sizes` with each stride raised to be as far beyond its row as it is at the own sizes.
  [[nodiscard]] Sizes with_room(Sizes sizes, const Sizes& divisors, bool ragged) const;

 private:
  [[nodiscard]] bool is_fresh_prime(std::int64_t number) const;

  Sizes own_;
  std::vector<std::pair<std::size_t, std::size_t>> strides_;  ///< A stride, and a size that it strides over.
};

/// How much data a launch's arguments hold.
struct DataSize {
  double bytes = 0;
  double generated = 0;  ///< Elements that the host must compute.
};

/// Empty if the spec's expressions fail there.
std::optional<DataSize> data_size_of(const Binding& binding);

}  // namespace autotune::tuner
