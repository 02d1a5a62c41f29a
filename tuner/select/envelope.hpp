#pragma once

#include "tuner/problem/case.hpp"

namespace autotune::tuner {

/// The ways in which a case lies outside an Envelope, a bit for each. Many sizes and traits share bits.
using Excess = std::uint64_t;

inline constexpr Excess kTooSmall = 1, kTooLarge = 2;
inline Excess excess_of_size(std::size_t index) { return Excess{4} << index % 30; }
inline Excess excess_of_trait(std::size_t index) { return Excess{1} << (32 + index % 32); }

/// The cases that some passed ones vouch for: those that lie between two of them in every size, and are at
/// least as round and as well aligned as they are. It knows nothing of overlaps.
class Envelope {
 public:
  explicit Envelope(const Case& pass);

  /// False if it could then hold a case whose product of sizes is less round than that of any pass, as passes
  /// at 4 x 7 and 7 x 4 would let in 7 x 7. It must not be used again after that.
  bool add(const Case& pass);

  /// Takes in the range of `sizes`, but nothing of how round they are.
  void stretch(const Sizes& sizes);

  [[nodiscard]] Excess excess(const CaseView& at) const;

  // The ends of one size, whatever the others are.
  [[nodiscard]] std::int64_t least(std::size_t size) const;
  [[nodiscard]] std::int64_t most(std::size_t size) const;

  std::vector<Sizes> lows;                   ///< A case must be at least one of these in every size,
  std::vector<Sizes> highs;                  ///< and at most one of these.
  Sizes divisors;                            ///< Of each size.
  std::vector<std::int64_t> trait_divisors;  ///< Of each trait where it is not 0; 0 if it must be.
  std::vector<char> trait_may_be_zero;

 private:
  [[nodiscard]] bool products_are_witnessed() const;

  std::vector<Sizes> witnesses_;  ///< The passes that show the divisors.
};

}  // namespace autotune::tuner
