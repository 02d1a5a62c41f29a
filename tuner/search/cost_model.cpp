#include "tuner/search/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace autotune::tuner {

CostModel::CostModel(const Space& space) {
  std::vector<std::size_t> counts;
  for (const Dimension& dimension : space.dimensions()) {
    const std::vector<Value>& values = dimension.values;
    Effect& effect = effects_.emplace_back();
    effect.rests = effect.magnitudes = std::vector<double>(values.size());
    if (!std::ranges::all_of(values,
                             [](const Value& value) { return value.is_number() && value.real() > 0; }))
      continue;
    effect.magnitudes = mapped(values, [](const Value& value) { return std::log(value.real()); });
    if (values.size() > 1 && std::ranges::max(effect.magnitudes) <= std::log(16.0))
      counts.push_back(effects_.size() - 1);
    const double mean =
        std::reduce(effect.magnitudes.begin(), effect.magnitudes.end()) / static_cast<double>(values.size());
    for (double& magnitude : effect.magnitudes) magnitude -= mean;
  }
  // Of many such numbers, only a few will be counts.
  const double slope = 0.48 * std::min(1.0, 3 / static_cast<double>(std::max<std::size_t>(counts.size(), 1)));
  for (const std::size_t d : counts) effects_[d].slope = effects_[d].expected_slope = slope;
}

void CostModel::add(const Point& point, double ms) {
  if (!(ms > 0)) return;
  least_ms_ = knows_nothing() ? ms : std::min(least_ms_, ms);
  most_ms_ = std::max(most_ms_, ms);
  log_costs_.emplace_back(point, std::log(ms));
  if (10 * log_costs_.size() > 11 * fitted_) refit();
}

double CostModel::log_cost(const Point& point) const {
  double sum = mean_;
  for (std::size_t d = 0; d < point.size(); ++d)
    sum += effects_[d].slope * effects_[d].magnitudes[point[d]] + effects_[d].rests[point[d]];
  return sum;
}

double CostModel::predict(const Point& point) const {
  const double ms = std::exp(log_cost(point));
  // A wild guess would keep a search from the very points that could correct it.
  return knows_nothing() ? ms : std::clamp(ms, least_ms_ / 1.25, 1.25 * most_ms_);
}

/// This is ridge regression, solved for one term after another.
void CostModel::refit() {
  constexpr double kSlopeRidge = 0.3, kRestRidge = 2;
  fitted_ = log_costs_.size();
  std::vector<double> errors =
      mapped(log_costs_, [&](const auto& seen) { return seen.second - log_cost(seen.first); });
  for (int round = 0; round < 4; ++round) {
    const double shift = std::reduce(errors.begin(), errors.end()) / static_cast<double>(fitted_);
    mean_ += shift;
    for (double& error : errors) error -= shift;
    for (std::size_t d = 0; d < effects_.size(); ++d) {
      Effect& effect = effects_[d];
      const auto value_of = [&](std::size_t i) { return log_costs_[i].first[d]; };
      double pull = kSlopeRidge * (effect.expected_slope - effect.slope), weight = kSlopeRidge;
      for (std::size_t i = 0; i < fitted_; ++i) {
        pull += errors[i] * effect.magnitudes[value_of(i)];
        weight += std::pow(effect.magnitudes[value_of(i)], 2);
      }
      effect.slope += pull / weight;
      std::vector<double> steps = mapped(effect.rests, [](double rest) { return -kRestRidge * rest; });
      std::vector<double> weights(steps.size(), kRestRidge);
      for (std::size_t i = 0; i < fitted_; ++i) {
        errors[i] -= pull / weight * effect.magnitudes[value_of(i)];
        steps[value_of(i)] += errors[i];
        ++weights[value_of(i)];
      }
      for (std::size_t v = 0; v < steps.size(); ++v) effect.rests[v] += steps[v] /= weights[v];
      for (std::size_t i = 0; i < fitted_; ++i) errors[i] -= steps[value_of(i)];
    }
  }
}

}  // namespace autotune::tuner
