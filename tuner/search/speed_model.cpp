#include "tuner/search/speed_model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace autotune::tuner {

void fit_speeds(GaussianProcess& model, const RankedTrials& trials, bool with_prior) {
  const auto has_time = [](const auto& entry) { return entry.second.time.has_value(); };
  const auto timed =
      static_cast<std::size_t>(std::ranges::partition_point(trials, has_time) - trials.begin());
  // Plain speeds would hide all differences among the slow points, and logarithms would stress them. This
  // power lies between, and near the best its scale is that of speeds.
  constexpr double kPower = 0.57;
  const double best = *trials[0].second.time;
  // A failure counts as slower than all else, except where that would bend a prior's trend.
  const double failed = best / *trials[timed - 1].second.time * (with_prior ? 1 : 0.6);

  // A fit's cost grows with the cube of the points, so of many it takes the fastest and a spread of the rest.
  constexpr std::size_t kMost = 128, kHead = kMost / 2;
  const std::size_t count = std::min(trials.size(), kMost);
  std::vector<Point> points;
  std::vector<double> targets;
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [point, observation] =
        trials[i < kHead ? i : kHead + (i - kHead) * (trials.size() - kHead) / (count - kHead)];
    const double speed = observation.time ? best / *observation.time : failed;
    points.push_back(point);
    targets.push_back(1 + (std::pow(speed, kPower) - 1) / kPower);
  }
  model.fit(points, targets);
}

double expected_gain(double mean, double deviation) {
  const double lead = mean - 1, z = lead / deviation;
  return std::max(1e-12, lead * 0.5 * std::erfc(-z / std::numbers::sqrt2) + deviation * std::exp(-z * z / 2) *
                                                                                std::numbers::inv_sqrtpi /
                                                                                std::numbers::sqrt2);
}

Handicaps::Kind Handicaps::kind_of(const Build& build, const Build& best) {
  if (build.spills && !best.spills) return spills;
  return build.occupancy < 0.4 * best.occupancy ? low_occupancy : none;
}

double Handicaps::of(const Build& build, const Build& best) const {
  const Kind kind = kind_of(build, best);
  return kind == none ? 0 : std::min(0.0, surprises_[kind].sum / surprises_[kind].count);
}

void Handicaps::learn(const Build& build, const Build& best, double surprise) {
  Mean& mean = surprises_[kind_of(build, best)];
  mean.sum += surprise;
  ++mean.count;
}

}  // namespace autotune::tuner
