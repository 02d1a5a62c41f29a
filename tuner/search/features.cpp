#include "tuner/search/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace autotune::tuner {
namespace {

// The weight that each kind of column starts with. It is the squared distance that the whole span of the
// column stands for.
constexpr double kProductWeight = 0.02;
constexpr double kPriorWeight = 0.1;
constexpr double kIdentityWeight = 0.007;
constexpr double kCategoryWeight = 0.07;
constexpr double kMagnitudeWeight = 0.17;
constexpr double kFactorWeight = 0.025;
constexpr double kPowerWeight = 0.12;

/// Numbers rank by size, and other values as they are listed.
std::vector<int> ranks_of(const std::vector<Value>& values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::all_of(values, &Value::is_number))
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return values[index].real(); });
  std::vector<int> ranks(values.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = static_cast<int>(rank);
  return ranks;
}

}  // namespace

Features::Features(const Space& space, const std::vector<Prior>& priors) {
  std::vector<Term> magnitudes;
  for (std::size_t d = 0; d < space.dimensions().size(); ++d)
    add_dimension(d, space.dimensions()[d], magnitudes);
  // The number of pairs grows with the square, so only the longest dimensions are paired.
  constexpr std::size_t kMaxPaired = 6;
  std::ranges::stable_sort(magnitudes, std::greater(), [](const Term& term) { return term.by_value.size(); });
  magnitudes.resize(std::min(magnitudes.size(), kMaxPaired));
  for (std::size_t a = 0; a < magnitudes.size(); ++a)
    for (std::size_t b = 0; b < a; ++b) add_column({magnitudes[a], magnitudes[b]}, {false, kProductWeight});
  rate_priors(space, priors);
  if (!prior_speeds_.empty()) columns_.push_back({false, kPriorWeight});
}

void Features::add_column(std::vector<Term> terms, Column column) {
  float span = 0;
  for (const Term& term : terms) {
    const auto [least, most] = std::ranges::minmax_element(term.by_value);
    span += *most - *least;
  }
  if (!(span > 0)) return;
  if (!column.categorical)
    for (Term& term : terms)
      for (float& number : term.by_value) number /= span;
  columns_.push_back(column);
  terms_.push_back(std::move(terms));
}

void Features::add_dimension(std::size_t index, const Dimension& dimension, std::vector<Term>& magnitudes) {
  const std::vector<Value>& values = dimension.values;
  ranks_.push_back(ranks_of(values));
  const auto term = [&](const auto& measure) {
    Term result{index, {}};
    for (const Value& value : values) result.by_value.push_back(static_cast<float>(measure(value)));
    return result;
  };
  const bool ordered = values.size() > 2 && std::ranges::all_of(values, &Value::is_number);
  add_column({term([&](const Value& value) { return &value - values.data(); })},
             {true, ordered ? kIdentityWeight : kCategoryWeight});
  if (!ordered) return;
  const bool positive = std::ranges::all_of(values, [](const Value& value) { return value.real() > 0; });
  const Term magnitude =
      term([&](const Value& value) { return positive ? std::log(value.real()) : std::asinh(value.real()); });
  add_column({magnitude}, {false, kMagnitudeWeight});
  magnitudes.push_back(magnitude);

  const auto bits = [](const Value& value) { return static_cast<std::uint64_t>(value.integer()); };
  if (!positive || !std::ranges::all_of(values, &Value::is_integer) ||
      std::ranges::all_of(values, [&](const Value& value) { return std::has_single_bit(bits(value)); }))
    return;
  add_column({term([&](const Value& value) { return std::countr_zero(bits(value)); })},
             {false, kFactorWeight});
  non_powers_.push_back(term([&](const Value& value) { return !std::has_single_bit(bits(value)); }));
  add_column({non_powers_.back()}, {false, kPowerWeight});
}

double Features::count_non_powers(const Point& point) const {
  double count = 0;
  for (const Term& term : non_powers_) count += term.by_value[point[term.dimension]];
  return count;
}

int Features::steps(const Point& a, const Point& b) const {
  int count = 0;
  for (std::size_t d = 0; d < a.size(); ++d) count += std::abs(ranks_[d][a[d]] - ranks_[d][b[d]]);
  return count;
}

void Features::rate_priors(const Space& space, const std::vector<Prior>& priors) {
  std::map<Point, std::pair<double, double>> sums;  // The sum of the weighted speeds, and of the weights.
  double weight = 1;
  for (const Prior& prior : priors) {
    double best = HUGE_VAL;
    for (const auto& entry : prior) best = std::min(best, entry.second.time.value_or(HUGE_VAL));
    if (!(best > 0 && best < HUGE_VAL)) continue;
    for (const auto& [point, observation] : prior) {
      sums[point].first += weight * best / observation.time.value_or(HUGE_VAL);
      sums[point].second += weight;
    }
    weight /= 2;  // The nearest prior comes first.
  }
  std::vector<std::pair<Point, float>> ranked;
  ranked.reserve(sums.size());
  for (const auto& [point, sum] : sums) ranked.emplace_back(point, sum.first / sum.second);
  prior_speeds_ = {ranked.begin(), ranked.end()};
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<Point, float>::second);
  constexpr std::size_t kBestKept = 100, kSampled = 200;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    if (priors_best_.size() < kBestKept && ranked[i].second > 0 && space.contains(ranked[i].first))
      priors_best_.push_back(ranked[i].first);
    if (i % (ranked.size() / kSampled + 1) == 0) prior_sample_.push_back(ranked[i]);
  }
}

float Features::prior_speed(const Point& point) const {
  if (const auto known = prior_speeds_.find(point); known != prior_speeds_.end()) return known->second;
  double sum = 0, weights = 0;
  for (const auto& [sampled, speed] : prior_sample_) {
    double weight = 1;
    for (std::size_t d = 0; d < point.size(); ++d) weight *= point[d] == sampled[d] ? 1 : 0.15;
    sum += weight * speed;
    weights += weight;
  }
  return static_cast<float>(sum / weights);
}

std::vector<float> Features::of(const Point& point) const {
  std::vector<float> row(columns_.size());
  for (std::size_t c = 0; c < terms_.size(); ++c)
    for (const Term& term : terms_[c]) row[c] += term.by_value[point[term.dimension]];
  if (!prior_speeds_.empty()) row.back() = prior_speed(point);
  return row;
}

}  // namespace autotune::tuner
