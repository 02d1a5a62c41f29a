#include "tuner/check/shapes.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "tuner/problem/spec_rules.hpp"

namespace autotune::tuner {
namespace {

/// Whether some buffer grows with the product of the two sizes, as it does with a stride and the count of
/// rows.
bool multiply(const Spec& spec, const Sizes& own, std::size_t first, std::size_t second) {
  const auto length = [&](const Argument& buffer, std::int64_t times_first, std::int64_t times_second) {
    Sizes sizes = own;
    sizes[first] *= times_first;
    sizes[second] *= times_second;
    return Binding(spec, {}, sizes).elements(buffer);
  };
  return std::ranges::any_of(spec.arguments, [&](const Argument& buffer) {
    try {
      return buffer.is_buffer() &&
             length(buffer, 2, 2) - length(buffer, 2, 1) > length(buffer, 1, 2) - length(buffer, 1, 1);
    } catch (const Error&) {
      return false;
    }
  });
}

}  // namespace

std::vector<std::int64_t> prime_factors(std::int64_t number) {
  std::vector<std::int64_t> primes;
  for (std::int64_t prime = 2; prime < 1 << 16 && prime * prime <= number; ++prime) {
    if (number % prime == 0) primes.push_back(prime);
    while (number % prime == 0) number /= prime;
  }
  if (number > 1) primes.push_back(number);
  return primes;
}

std::vector<std::int64_t> divisors_of(std::int64_t number) {
  std::vector<std::int64_t> divisors{1};
  for (const std::int64_t prime : prime_factors(number))
    for (std::size_t i = 0; i < divisors.size(); ++i)
      if (number / divisors[i] % prime == 0) divisors.push_back(divisors[i] * prime);
  std::ranges::sort(divisors);
  return divisors;
}

std::vector<std::int64_t> numbers_of(const Config& config) {
  std::vector<std::int64_t> own;
  for (const Value& value : config)
    if (value.is_integer() && value.integer() > 1 && value.integer() < 1 << 20 && own.size() < 12)
      own.push_back(value.integer());
  std::set<std::int64_t> numbers;
  for (std::size_t i = 0; i < own.size(); ++i) {
    numbers.insert(own[i]);
    for (std::size_t j = 0; j < i; ++j) {
      numbers.insert(own[i] * own[j]);
      for (std::size_t k = 0; k < j; ++k) numbers.insert(own[i] * own[j] * own[k]);
    }
  }
  return {numbers.begin(), numbers.end()};
}

RaggedSizes::RaggedSizes(const Spec& spec, Sizes own) : own_(std::move(own)) {
  std::set<std::size_t> declared;
  for (const Argument& argument : spec.arguments) {
    if (!argument.array || argument.array->axes.size() < 2) continue;
    const std::vector<Axis>& axes = argument.array->axes;
    const bool by_rows = axes.back().stride.constant() == Value(1);
    const auto stride = spec.size_named_by(axes[by_rows ? axes.size() - 2 : 1].stride),
               row = spec.size_named_by((by_rows ? axes.back() : axes.front()).extent);
    if (!stride || !row || stride == row) continue;
    declared.insert(*stride);
    strides_.emplace_back(*stride, *row);
  }
  for (std::size_t stride = 0; stride < own_.size(); ++stride) {
    if (declared.contains(stride) || !is_named_like_a_stride(spec.size_names[stride])) continue;
    std::optional<std::size_t> row;
    for (std::size_t i = 0; i < own_.size(); ++i)
      if (!is_named_like_a_stride(spec.size_names[i]) && own_[i] <= own_[stride] &&
          (!row || own_[i] >= own_[*row]) && !multiply(spec, own_, stride, i))
        row = i;
    if (row) strides_.emplace_back(stride, *row);
  }
}

bool RaggedSizes::is_fresh_prime(std::int64_t number) const {
  return std::ranges::none_of(own_, [&](std::int64_t size) { return size > 0 && size % number == 0; }) &&
         prime_factors(number).front() == number;
}

std::int64_t RaggedSizes::ragged_below(std::int64_t limit, std::int64_t divisor) const {
  if (divisor == 0) return 0;
  std::int64_t factor = std::max<std::int64_t>(limit / divisor, 1);
  while (factor > 1 && !is_fresh_prime(factor)) --factor;
  return factor * divisor;
}

std::int64_t RaggedSizes::ragged_above(std::int64_t limit, std::int64_t divisor) const {
  if (divisor == 0) return 0;
  std::int64_t factor = limit / divisor + 1;
  while (factor > 1 && !is_fresh_prime(factor)) ++factor;
  return factor * divisor;
}

Sizes RaggedSizes::with_room(Sizes sizes, const Sizes& divisors, bool ragged) const {
  for (const auto& [stride, row] : strides_) {
    const std::int64_t least = sizes[row] + std::min(own_[stride] - own_[row], sizes[row]),
                       divisor = divisors[stride];
    if (sizes[stride] >= least || divisor == 0) continue;
    const std::int64_t unit =
        ragged ? divisor
               : divisor * static_cast<std::int64_t>(std::bit_floor(
                               static_cast<std::uint64_t>(std::clamp<std::int64_t>(least / divisor, 1, 64))));
    sizes[stride] = ragged ? ragged_above(least - 1, unit) : (least + unit - 1) / unit * unit;
  }
  return sizes;
}

std::optional<DataSize> data_size_of(const Binding& binding) {
  DataSize data;
  try {
    for (const Argument& argument : binding.spec().arguments) {
      if (!argument.array) continue;
      const auto elements = static_cast<double>(binding.elements(argument));
      data.bytes += elements * static_cast<double>(argument.array->type.bytes());
      if (argument.array->fill.kind == Fill::Kind::generated)
        data.generated += elements * argument.array->type.lanes;
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return data;
}

}  // namespace autotune::tuner
