#include "tuner/search/time_model.hpp"

#include <algorithm>
#include <cmath>

namespace autotune::tuner {

std::size_t count_timed(const RankedTrials& trials) {
  const auto timed = [](const auto& entry) { return entry.second.time.has_value(); };
  return static_cast<std::size_t>(std::ranges::partition_point(trials, timed) - trials.begin());
}

RankedTrials training_set(const RankedTrials& trials, std::size_t count) {
  constexpr std::size_t kMost = 128, kHead = kMost / 2;
  RankedTrials entries(std::min(count, kMost));
  for (std::size_t i = 0; i < entries.size(); ++i)
    entries[i] = trials[i < kHead ? i : kHead + (i - kHead) * (count - kHead) / (entries.size() - kHead)];
  return entries;
}

void TimeModel::refit(const RankedTrials& trials, std::size_t timed) {
  constexpr std::size_t kTrialsBetweenFits = 4;
  if (fitted_ > 0 && timed < fitted_ + kTrialsBetweenFits) return;
  fitted_ = timed;
  std::vector<Point> points;
  std::vector<double> targets;
  for (const auto& [point, observation] : training_set(trials, timed)) {
    points.push_back(point);
    targets.push_back(-std::log(*observation.time));
  }
  model_.fit(points, targets, 1);
}

std::vector<TimeModel::Contender> TimeModel::contenders(const RankedTrials& trials,
                                                        const std::vector<Point>& points) {
  constexpr std::size_t kFewestToJudge = 12;
  // A few registers more or less can change a time sharply, which no model of the parameters foresees. So
  // kRoughness is the least uncertainty of a logarithm, and a point is dropped only if it looks at least 1.5
  // times slower than the best.
  constexpr double kRoughness = 0.14, kHopeless = -3;

  std::vector<Contender> found;
  found.reserve(points.size());
  for (const Point& point : points) found.push_back({point});
  const std::size_t timed = count_timed(trials);
  if (found.empty() || timed < kFewestToJudge) return found;
  refit(trials, timed);
  const std::vector<GaussianProcess::Prediction> predictions = model_.predict(points);
  for (std::size_t i = 0; i < found.size(); ++i)
    found[i].lead = (predictions[i].mean + std::log(*trials[0].second.time)) /
                    std::hypot(predictions[i].deviation, kRoughness);
  std::erase_if(found, [](const Contender& contender) { return contender.lead < kHopeless; });
  return found;
}

}  // namespace autotune::tuner
