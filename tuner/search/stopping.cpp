#include "tuner/search/stopping.hpp"

#include <algorithm>

namespace autotune::tuner {
namespace {

/// A model smooths over a sharp optimum, so it stops beside one. Trying all around the best finds it, and is
/// worth its cost once the search has made several times as many trials. Where those are much of the space,
/// the model has seen enough, and noise would only move the best from one set of surroundings to the next.
bool may_hide_beside_best(const Prospects& prospects, const Point& point, const Prospect& prospect,
                          std::uint64_t space_size) {
  constexpr std::size_t kTrialsForEach = 3, kParts = 5;
  constexpr double kHopeless = 0.8;
  const std::set<Point>& around = prospects.around_best();
  const std::size_t trials = prospects.trials().size();
  return trials >= kTrialsForEach * around.size() && kParts * trials < space_size && !prospect.likely_twin &&
         prospect.speed + 2 * prospect.deviation > kHopeless && around.contains(point);
}

}  // namespace

StoppingRule::StoppingRule(const Space& space, const StrategyOptions& options)
    : compilers_(std::sqrt(static_cast<double>(options.width))),
      floor_ms_(options.floor_ms),
      space_size_(space.size().value_or(UINT64_MAX)) {
  constexpr std::uint64_t kLargeSpace = 200'000;
  const auto size = static_cast<double>(std::min(space_size_, kLargeSpace));
  patience_ = 25 * std::pow(size / 1000, 0.085);

  constexpr std::size_t kShort = 6, kParts = 4;
  for (const Dimension& dimension : space.dimensions()) {
    const std::size_t values = dimension.values.size(), parts = values <= kShort ? values : kParts;
    std::vector<std::size_t>& regions = region_of_.emplace_back();
    for (std::size_t value = 0; value < values; ++value)
      regions.push_back(region_trials_.size() + value * parts / values);
    region_trials_.resize(region_trials_.size() + parts);
  }
}

std::optional<std::size_t> StoppingRule::switch_of(const Point& point) const {
  constexpr std::size_t kMostValues = 3;
  std::optional<std::size_t> region;
  for (std::size_t d = 0; d < best_.size(); ++d) {
    if (point[d] == best_[d]) continue;
    if (region || region_of_[d].size() > kMostValues) return std::nullopt;
    region = region_of_[d][point[d]];
  }
  return region;
}

void StoppingRule::visit(const Point& point) {
  for (std::size_t d = 0; d < point.size(); ++d) ++region_trials_[region_of_[d][point[d]]];
  if (const auto region = switch_of(point)) switched_.insert(*region);
}

void StoppingRule::tell(const Point& point, const Observation& observation, bool is_news) {
  visit(point);
  if (!is_news) return;
  const double time = observation.time.value_or(HUGE_VAL);
  stalled_ = time < 0.99 * least_times_[0] ? 0 : stalled_ + 1;
  if (time < least_times_[0]) best_ = point;
  if (time < 0.97 * switched_at_ms_) {
    switched_.clear();
    switched_at_ms_ = time;
  }
  // A time that is exactly another is that of a stored twin, or of a point that was told twice.
  if (contains(least_times_, time)) return;
  least_times_.back() = std::min(least_times_.back(), time);
  std::ranges::sort(least_times_);
}

bool StoppingRule::is_unseen(const Prospects& prospects, const Point& point) const {
  constexpr std::size_t kEnough = 2;
  constexpr double kStraggling = 8;  // So many times the compile of the best.
  const auto region = switch_of(point);
  bool unseen = region && !switched_.contains(*region);
  for (std::size_t d = 0; d < point.size(); ++d) unseen |= region_trials_[region_of_[d][point[d]]] < kEnough;
  const Prospect& prospect = prospects.all().at(point);
  if (!unseen && !may_hide_beside_best(prospects, point, prospect, space_size_)) return false;
  return prospect.stage >= Prospect::Stage::waiting || std::max(prospect.compile_ms, prospect.compiled_for) <=
                                                           kStraggling * prospects.costs().predict(best_);
}

bool StoppingRule::is_at_memory_limit() const {
  // A plain copy reaches 85% to 93% of the peak, by the kind of memory. At the low end of that, it takes
  // several variants with one time to show that the limit is reached. Above the peak, the bytes are wrong.
  const double share = floor_ms_ / least_times_[0];
  return share <= 1 && share >= (least_times_.back() <= 1.005 * least_times_[0] ? 0.84 : 0.92);
}

bool StoppingRule::is_worth_its_time(const Prospects& prospects, const Prospect& prospect) const {
  // In a huge or rough space the model always expects a gain, so it is believed less while none comes.
  // The doubt grows more slowly beside the leaders, where a peak that stands alone is most often found.
  const double patience = prospect.beside_leader ? 2.5 * patience_ : patience_;
  const double trust = std::exp(-static_cast<double>(stalled_) / patience);
  // That does not go for a pending point that it expects to win, since there are few of those.
  const bool is_ahead = prospect.stage != Prospect::Stage::fresh && prospect.speed > 1;
  const double gain = (is_ahead ? 1 : trust) * prospects.gain(prospect, 1);
  const double seconds = (prospect.run_ms + prospect.compile_ms_left() / compilers_) / 1e3;
  // A large gain is worth any wait, or slow compiles and small machines would get poor winners.
  constexpr double kGainASecond = 0.07, kLargeGain = 0.04;
  return gain > std::min(kGainASecond * seconds, kLargeGain);
}

bool StoppingRule::is_over(const Prospects& prospects) const {
  constexpr std::size_t kFewestTrials = 12;
  return is_at_memory_limit() || std::ranges::none_of(prospects.all(), [&](const auto& entry) {
           return prospects.trials().size() < kFewestTrials || is_unseen(prospects, entry.first) ||
                  is_worth_its_time(prospects, entry.second);
         });
}

}  // namespace autotune::tuner
