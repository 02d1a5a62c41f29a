#include "tuner/search/outlook.hpp"

#include <algorithm>
#include <cmath>

namespace autotune::tuner {

std::size_t count_timed(const Told& told) {
  const auto timed = [](const auto& entry) { return entry.second.time.has_value(); };
  return static_cast<std::size_t>(std::partition_point(told.begin(), told.end(), timed) - told.begin());
}

std::vector<const Told::value_type*> modelled(const Told& told, std::size_t count) {
  constexpr std::size_t kMost = 128, kHead = kMost / 2;
  std::vector<const Told::value_type*> entries(std::min(count, kMost));
  for (std::size_t i = 0; i < entries.size(); ++i)
    entries[i] = &told[i < kHead ? i : kHead + (i - kHead) * (count - kHead) / (entries.size() - kHead)];
  return entries;
}

void Outlook::refit(const Told& told, std::size_t timed) {
  constexpr std::size_t kTrialsBetweenFits = 4;
  if (fitted_ > 0 && timed < fitted_ + kTrialsBetweenFits) return;
  fitted_ = timed;
  Model::Rows rows;
  std::vector<double> targets;
  for (const auto* entry : modelled(told, timed)) {
    rows.push_back(features_.of(entry->first));
    targets.push_back(-std::log(*entry->second.time));
  }
  model_.fit(rows, targets, 1);
}

std::vector<Outlook::Contender> Outlook::contenders(const Told& told, std::vector<Point> points) {
  constexpr std::size_t kFewestToJudge = 12;
  // A few registers more or less make a cliff that no model of the parameters foresees, so no logarithm of a
  // time counts as known better than this. A point is thus dropped only if it looks 1.5 times slower at
  // least.
  constexpr double kRoughness = 0.14, kHopeless = -3;

  std::vector<Contender> found;
  Model::Rows rows;
  for (Point& point : points) {
    rows.push_back(features_.of(point));
    found.push_back({std::move(point)});
  }
  const std::size_t timed = count_timed(told);
  if (found.empty() || timed < kFewestToJudge) return found;
  refit(told, timed);
  const std::vector<Model::Belief> beliefs = model_.predict(rows);
  for (std::size_t i = 0; i < found.size(); ++i)
    found[i].lead =
        (beliefs[i].mean + std::log(*told[0].second.time)) / std::hypot(beliefs[i].deviation, kRoughness);
  std::erase_if(found, [](const Contender& contender) { return contender.lead < kHopeless; });
  return found;
}

}  // namespace autotune::tuner
