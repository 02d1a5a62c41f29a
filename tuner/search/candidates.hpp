#pragma once

#include <set>

#include "tuner/search/speed_model.hpp"

namespace autotune::tuner {

/// Returns a few hundred valid points that are worth rating, whatever the size of the space: some around the
/// fastest trials, some around the fastest of each region, and some at random.
std::set<Point> candidates(const Space& space, const RankedTrials& trials, Random& random);

/// Adds the valid points that differ from `centre` in one dimension. A long dimension gives only its near
/// values and a few far ones.
void add_neighbours(const Space& space, const Point& centre, Random& random, std::set<Point>& points);

/// The neighbours of `centre`, and the points that differ in two of its numbers but not in their product.
std::set<Point> surroundings(const Space& space, const Point& centre, Random& random);

}  // namespace autotune::tuner
