// Problem sizes fall into classes, and the sizes of a class share a winner.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// The number of the power of two to which `size` rounds up; 0 is a class of its own.
inline int size_class(std::int64_t size) {
  return size == 0 ? 0 : 1 + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size - 1)));
}

/// The least and the largest value of a class.
struct SizeRange {
  std::int64_t low = 0;
  std::int64_t high = 0;

  [[nodiscard]] bool holds(std::int64_t size) const { return low <= size && size <= high; }
  bool operator==(const SizeRange&) const = default;
};

inline SizeRange power_of_two_class(std::int64_t size) {
  if (size <= 1) return {size, size};
  const std::uint64_t half = std::bit_floor(static_cast<std::uint64_t>(size - 1));
  return {static_cast<std::int64_t>(half + 1),
          static_cast<std::int64_t>(std::min<std::uint64_t>(2 * half, INT64_MAX))};
}

/// The class in which the spec puts `size`, as the value of its problem size `index`.
inline SizeRange class_of(const Spec& spec, std::size_t index, std::int64_t size) {
  SizeRange range = power_of_two_class(size);
  if (spec.dispatch.empty() || size == 0) return range;
  const auto& [exact, bounds] = spec.dispatch[index];
  if (exact) return {size, size};
  const auto bound = std::ranges::lower_bound(bounds, size);
  const std::int64_t low = bound == bounds.begin() ? 1 : bound[-1] + 1;
  return bound != bounds.end() ? SizeRange{low, *bound} : SizeRange{std::max(low, range.low), range.high};
}

inline std::vector<SizeRange> class_of(const Spec& spec, std::span<const std::int64_t> sizes) {
  std::vector<SizeRange> ranges(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) ranges[i] = class_of(spec, i, sizes[i]);
  return ranges;
}

inline bool in_one_class(const Spec& spec, const Sizes& first, const Sizes& second) {
  return class_of(spec, first) == class_of(spec, second);
}

/// How unlike two problems are. Each size that differs by a factor of two counts as 1.
inline double doublings_between(const Sizes& first, const Sizes& second) {
  double sum = 0;
  for (std::size_t i = 0; i < first.size(); ++i)
    sum += std::abs(std::log2((static_cast<double>(first[i]) + 1) / (static_cast<double>(second[i]) + 1)));
  return sum;
}

}  // namespace autotune::tuner
