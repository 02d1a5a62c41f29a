#include "tuner/select/envelope.hpp"

#include <algorithm>
#include <numeric>

namespace autotune::tuner {
namespace {

bool at_most(std::span<const std::int64_t> a, std::span<const std::int64_t> b) {
  return std::equal(a.begin(), a.end(), b.begin(), std::less_equal());
}

/// Keeps in `front` only the sizes that no other outdoes.
template <class Outdoes>
void push_front(std::vector<Sizes>& front, const Sizes& sizes, const Outdoes& outdoes) {
  if (std::ranges::any_of(front, [&](const Sizes& known) { return outdoes(known, sizes); })) return;
  std::erase_if(front, [&](const Sizes& known) { return outdoes(sizes, known); });
  front.push_back(sizes);
}

/// The most negative number has no magnitude of its type, and any even number serves in its place.
std::int64_t common_divisor(std::int64_t a, std::int64_t b) {
  return std::gcd(a, b == INT64_MIN ? INT64_MIN / 2 : b);
}

bool divides(std::int64_t divisor, std::int64_t number) {
  return (divisor & (divisor - 1)) == 0 ? (number & (divisor - 1)) == 0 : number % divisor == 0;
}

}  // namespace

Envelope::Envelope(const Case& pass)
    : divisors(pass.sizes.size()), trait_divisors(pass.traits.size()), trait_may_be_zero(pass.traits.size()) {
  add(pass);
}

void Envelope::stretch(const Sizes& sizes) {
  push_front(lows, sizes, [](const Sizes& a, const Sizes& b) { return at_most(a, b); });
  push_front(highs, sizes, [](const Sizes& a, const Sizes& b) { return at_most(b, a); });
}

bool Envelope::add(const Case& pass) {
  stretch(pass.sizes);
  for (std::size_t i = 0; i < pass.traits.size(); ++i) {
    trait_divisors[i] = common_divisor(trait_divisors[i], pass.traits[i]);
    trait_may_be_zero[i] |= pass.traits[i] == 0 ? 1 : 0;
  }
  bool finer = false;
  for (std::size_t i = 0; i < divisors.size(); ++i)
    finer |= std::exchange(divisors[i], std::gcd(divisors[i], pass.sizes[i])) != divisors[i];
  if (finer) witnesses_.push_back(pass.sizes);
  return !finer || products_are_witnessed();
}

/// Whether no prime divides the product of every witness more often than it divides that of the divisors.
/// Such a prime would divide one of the quotients of the last witness.
bool Envelope::products_are_witnessed() const {
  const auto quotient = [&](const Sizes& sizes, std::size_t i) {
    return divisors[i] == 0 ? 1 : sizes[i] / divisors[i];
  };
  for (std::size_t i = 0; i < divisors.size(); ++i) {
    std::int64_t common = quotient(witnesses_.back(), i);
    for (const Sizes& witness : witnesses_) {
      __extension__ __int128 product = 1;
      for (std::size_t j = 0; j < divisors.size(); ++j) product = product * quotient(witness, j) % common;
      common = std::gcd(common, static_cast<std::int64_t>(product));
    }
    if (common > 1) return false;
  }
  return true;
}

std::int64_t Envelope::least(std::size_t size) const {
  return (*std::ranges::min_element(lows, {}, [&](const Sizes& sizes) { return sizes[size]; }))[size];
}

std::int64_t Envelope::most(std::size_t size) const {
  return (*std::ranges::max_element(highs, {}, [&](const Sizes& sizes) { return sizes[size]; }))[size];
}

Excess Envelope::excess(const CaseView& at) const {
  Excess excess = 0;
  if (std::ranges::none_of(lows, [&](const Sizes& low) { return at_most(low, at.sizes); }))
    excess |= kTooSmall;
  if (std::ranges::none_of(highs, [&](const Sizes& high) { return at_most(at.sizes, high); }))
    excess |= kTooLarge;
  for (std::size_t i = 0; i < divisors.size(); ++i)
    if (!divides(divisors[i], at.sizes[i])) excess |= excess_of_size(i);
  for (std::size_t i = 0; i < trait_divisors.size(); ++i)
    if (at.traits[i] == 0 ? trait_may_be_zero[i] == 0 : !divides(trait_divisors[i], at.traits[i]))
      excess |= excess_of_trait(i);
  return excess;
}

}  // namespace autotune::tuner
