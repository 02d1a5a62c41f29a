#include "tuner/search/candidates.hpp"

#include <algorithm>

namespace autotune::tuner {
namespace {

/// Adds points that differ from `centre` in several dimensions at once, as constraints often demand.
void add_mutants(const Space& space, const Point& centre, std::size_t count, Random& random,
                 std::set<Point>& points) {
  std::vector<std::size_t> free;
  for (std::size_t d = 0; d < centre.size(); ++d)
    if (space.dimensions()[d].values.size() > 1) free.push_back(d);
  for (std::size_t tries = 4 * count; tries > 0 && count > 0; --tries) {
    Point point = centre;
    for (std::uint64_t changes = 2 + draw(random, 3); changes > 0; --changes) {
      const std::size_t d = free[draw(random, free.size())];
      point[d] = static_cast<std::uint32_t>(draw(random, space.dimensions()[d].values.size()));
    }
    if (space.contains(point) && points.insert(std::move(point)).second) --count;
  }
}

/// Adds the points that trade one of `centre`'s numbers for another and keep their product, as a block of 8 x
/// 12 threads does beside one of 32 x 3. A change to just one of the two often breaks a limit, or is slow.
void add_trades(const Space& space, const Point& centre, std::set<Point>& points) {
  constexpr std::size_t kMostValues = 32;
  const std::vector<Dimension>& dimensions = space.dimensions();
  std::vector<std::size_t> factors;
  for (std::size_t d = 0; d < centre.size(); ++d)
    if (const auto& values = dimensions[d].values;
        values.size() > 2 && values.size() <= kMostValues &&
        std::ranges::all_of(values, [](const Value& value) { return value.is_number() && value.real() > 0; }))
      factors.push_back(d);
  for (std::size_t i = 0; i < factors.size(); ++i)
    for (std::size_t j = 0; j < i; ++j) {
      const std::size_t a = factors[i], b = factors[j];
      const auto product = [&](const Point& point) {
        return dimensions[a].values[point[a]].real() * dimensions[b].values[point[b]].real();
      };
      Point point = centre;
      for (point[a] = 0; point[a] < dimensions[a].values.size(); ++point[a])
        for (point[b] = 0; point[b] < dimensions[b].values.size(); ++point[b])
          if (product(point) == product(centre) && point != centre && space.contains(point))
            points.insert(point);
    }
}

}  // namespace

void add_neighbours(const Space& space, const Point& centre, Random& random, std::set<Point>& points) {
  constexpr std::size_t kReach = 16;
  for (std::size_t d = 0; d < centre.size(); ++d) {
    const std::size_t count = space.dimensions()[d].values.size();
    Point point = centre;
    for (std::size_t i = 0; i < std::min(count, 2 * kReach); ++i) {
      const std::size_t near = (centre[d] + count + i - kReach / 2) % count;
      point[d] = static_cast<std::uint32_t>(count <= 2 * kReach ? i
                                            : i <= kReach       ? near
                                                                : draw(random, count));
      if (point[d] != centre[d] && space.contains(point)) points.insert(point);
    }
  }
}

std::set<Point> surroundings(const Space& space, const Point& centre, Random& random) {
  std::set<Point> points;
  add_neighbours(space, centre, random, points);
  add_trades(space, centre, points);
  return points;
}

std::set<Point> candidates(const Space& space, const RankedTrials& trials, Random& random) {
  std::set<Point> points;
  const Point& best = trials[0].first;
  add_neighbours(space, best, random, points);
  add_mutants(space, best, 50, random, points);
  const Point& runner_up = trials[draw(random, std::min<std::size_t>(trials.size(), 8))].first;
  add_neighbours(space, runner_up, random, points);
  add_mutants(space, runner_up, 20, random, points);
  const std::size_t dimension = draw(random, best.size());
  const auto rival = std::ranges::find_if(
      trials, [&](const auto& trial) { return trial.first[dimension] != best[dimension]; });
  if (rival != trials.end()) add_neighbours(space, rival->first, random, points);
  for (int i = 0; i < 100; ++i)
    if (auto point = space.sample(random)) points.insert(std::move(*point));
  return points;
}

}  // namespace autotune::tuner
