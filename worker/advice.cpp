#include "worker/advice.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace autotune::tuner {
namespace {

bool close_enough(const Mismatch& mismatch, double actual, double expected) {
  return std::abs(actual - expected) <= mismatch.absolute + mismatch.relative * std::abs(expected);
}

bool equal_when_sorted(Mismatch& mismatch) {
  const Scalar type = mismatch.view.type;
  return std::ranges::equal(sorted(std::move(mismatch.actual), type),
                            sorted(std::move(mismatch.expected), type), [&](Bits actual, Bits expected) {
                              return actual == expected ||
                                     close_enough(mismatch, decode(type, actual), decode(type, expected));
                            });
}

/// Whether the totals agree though one of the two leaves more elements alone, as fewer blocks do.
bool looks_like_partial_sums(const Mismatch& mismatch) {
  const auto add_up = [&](const std::vector<Bits>& elements) {
    std::pair<double, std::size_t> total_and_count;
    for (const Bits bits : elements) {
      const double number = decode(mismatch.view.type, bits);
      if (std::isnan(number) || number == 0) continue;
      total_and_count.first += number;
      ++total_and_count.second;
    }
    return total_and_count;
  };
  const auto actual = add_up(mismatch.actual), expected = add_up(mismatch.expected);
  return actual.second != expected.second && close_enough(mismatch, actual.first, expected.first);
}

/// The next of 1, 2 and 5 times a power of ten.
double round_figure(double number) {
  const double unit = std::pow(10, std::floor(std::log10(number)));
  return unit * (number <= unit ? 1 : number <= 2 * unit ? 2 : number <= 5 * unit ? 5 : 10);
}

}  // namespace

std::vector<Bits> sorted(std::vector<Bits> elements, Scalar type) {
  // Integers and floats alike are in order once their sign is flipped, and the rest of a negative float too.
  const Bits sign = Bits{1} << (8 * type.bytes - 1), all = sign | (sign - 1);
  std::ranges::sort(elements, {}, [&](Bits bits) {
    if (type.family != Scalar::floating) return type.family == Scalar::signed_integer ? bits ^ sign : bits;
    return std::isnan(decode(type, bits)) ? all : bits ^ ((bits & sign) != 0 ? all : sign);
  });
  return elements;
}

std::string advice(Mismatch mismatch) {
  const View& view = mismatch.view;
  const auto give = [&](std::string_view condition, const std::string& key) {
    return fmt::format("If {}, give '{}' the key {}", condition, view.name, key);
  };
  if (!view.summed && looks_like_partial_sums(mismatch))
    return give("each block writes its own part of a sum", R"(access = "partial_sums")");
  const double share = static_cast<double>(mismatch.wrong) / static_cast<double>(mismatch.actual.size());
  const double difference = mismatch.largest_difference;
  if (view.tolerance.compare == Compare::elements && !view.summed && equal_when_sorted(mismatch))
    return give("its elements may come in any order", R"(compare = "any_order")");
  if (mismatch.skipped) return {};
  const bool floating = view.type.family == Scalar::floating;
  if (difference > 0 &&
      difference <= (floating ? std::min(100.0, 0.1 / mismatch.relative) * mismatch.absolute : 1))
    return give("that is only rounding",
                fmt::format("atol = {:g}", round_figure(floating ? 2 * difference : 1)));
  if (view.summed) return {};
  constexpr std::string_view kManyAnswers =
      "that is no bug, since ties or random numbers make more than one answer right";
  if (share < 0.25)
    return give(kManyAnswers,
                fmt::format(R"(mismatches = {:g}, or else compare = "none")", round_figure(2 * share)));
  return give(kManyAnswers, R"(compare = "none")");
}

}  // namespace autotune::tuner
