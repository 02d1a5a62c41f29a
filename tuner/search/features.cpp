#include "tuner/search/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace autotune::tuner {
namespace {

// The weight that each kind of column starts with. It is the squared distance that the whole span of the
// column stands for.
constexpr double kProductWeight = 0.023;
constexpr double kLaunchWeight = 0.018;
constexpr double kPriorWeight = 0.1;
constexpr double kIdentityWeight = 0.0066;
constexpr double kCategoryWeight = 0.015;
constexpr double kMagnitudeWeight = 0.39;
constexpr double kFactorWeight = 0.042;
constexpr double kPowerWeight = 0.076;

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

Features::Features(const Space& space, const StrategyOptions& options) : launch_of_(options.launch_of) {
  std::vector<Term> magnitudes;
  for (std::size_t d = 0; d < space.dimensions().size(); ++d)
    add_dimension(d, space.dimensions()[d], magnitudes);
  // The number of pairs grows with the square, so only the longest dimensions are paired.
  constexpr std::size_t kMaxPaired = 6;
  std::ranges::stable_sort(magnitudes, std::greater(), [](const Term& term) { return term.by_value.size(); });
  magnitudes.resize(std::min(magnitudes.size(), kMaxPaired));
  for (std::size_t a = 0; a < magnitudes.size(); ++a)
    for (std::size_t b = 0; b < a; ++b) add_column({magnitudes[a], magnitudes[b]}, {false, kProductWeight});
  if (launch_of_) columns_.insert(columns_.end(), 3, {false, kLaunchWeight});
  rate_priors(space, options.priors);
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
  add_column({term([&](const Value& value) { return !std::has_single_bit(bits(value)); })},
             {false, kPowerWeight});
  // A small number is likely a count of items for each thread, and there 3 is as good as 4.
  non_powers_.push_back(
      term([&](const Value& value) { return bits(value) > 16 && !std::has_single_bit(bits(value)); }));
}

const LaunchFacts& Features::launch_of(const Point& point) const {
  static constexpr LaunchFacts kUnknown;
  constexpr std::size_t kMostKept = 20'000;
  if (!launch_of_) return kUnknown;
  if (const auto known = launches_.find(point); known != launches_.end()) return known->second;
  if (launches_.size() == kMostKept) launches_.clear();
  return launches_.emplace(point, launch_of_(point)).first->second;
}

double Features::oddness(const Point& point) const {
  double count = 0;
  for (const Term& term : non_powers_) count += term.by_value[point[term.dimension]];
  const auto halvings = [](double from, double to) { return std::clamp(std::log2(from / to), 0.0, 2.0); };
  const LaunchFacts& launch = launch_of(point);
  if (launch.threads > 0)
    count += (std::fmod(launch.threads, 32) > 0 ? 1.8 : 0) + 0.69 * halvings(64, launch.threads) +
             0.43 * halvings(launch.threads, 256);
  return launch.waves > 0 ? count + halvings(1, launch.waves) : count;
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
  if (launch_of_) {
    const LaunchFacts& launch = launch_of(point);
    row[terms_.size()] = static_cast<float>(std::log2(1 + launch.threads) / 5);
    row[terms_.size() + 1] = static_cast<float>(std::log2(1 + launch.waves) / 8);
    row[terms_.size() + 2] = static_cast<float>(std::sqrt(launch.shared));
  }
  if (!prior_speeds_.empty()) row.back() = prior_speed(point);
  return row;
}

}  // namespace autotune::tuner
