#include "tuner/search/sweeps.hpp"

namespace autotune::tuner {

std::optional<Point> RandomOrder::next() {
  if (!space_.size()) return space_.sample(random_);
  if (drawn_ == *space_.size()) return std::nullopt;
  const auto index_at = [&](std::uint64_t place) {
    return swapped_.contains(place) ? swapped_[place] : place;
  };
  const std::uint64_t place = drawn_ + draw(random_, *space_.size() - drawn_);
  const std::uint64_t index = index_at(place);
  swapped_[place] = index_at(drawn_);
  swapped_.erase(drawn_++);
  return space_.at(index);
}

std::optional<Point> RandomOrder::ask() {
  // Where sampling keeps finding the same points, there are no others to be had.
  for (int repeats = 0; space_.size() || repeats < 100; ++repeats) {
    auto point = next();
    if (!point || taken_.insert(*point).second) return point;
  }
  return std::nullopt;
}

ExhaustiveOrder::ExhaustiveOrder(const Space& space, const StrategyOptions& options)
    : order_(space, options.seed), width_(options.width), costs_(space) {}

void ExhaustiveOrder::claim(const Point& point) {
  order_.claim(point);
  std::erase(upcoming_, point);
}

void ExhaustiveOrder::tell(const Point& point, const Observation& observation) {
  costs_.add(point, observation.cost);
}

std::optional<Point> ExhaustiveOrder::ask() {
  constexpr std::size_t kLookAhead = 512;
  while (upcoming_.size() < kLookAhead) {
    auto point = order_.ask();
    if (!point) break;
    upcoming_.push_back(std::move(*point));
  }
  if (upcoming_.empty()) return std::nullopt;
  double remaining = 0, most = 0;
  auto costliest = upcoming_.begin();
  for (auto point = upcoming_.begin(); point != upcoming_.end(); ++point) {
    const double cost = costs_.predict(*point);
    remaining += cost;
    if (cost > most) {
      most = cost;
      costliest = point;
    }
  }
  // The factor of 3 allows for a prediction that is too low.
  const auto chosen = 3 * most * static_cast<double>(width_) > remaining ? costliest : upcoming_.begin();
  Point point = std::move(*chosen);
  upcoming_.erase(chosen);
  return point;
}

}  // namespace autotune::tuner
