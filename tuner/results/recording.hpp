#pragma once

#include <boost/json/array.hpp>
#include <map>

#include "tuner/search/strategy.hpp"

namespace autotune::tuner {

/// The times of one tuning, indexed by point so that a search can be replayed on them or start from them. It
/// does not depend on the order of the trials.
struct Recording {
  std::string origin;                 ///< The name that messages give it.
  std::vector<Dimension> dimensions;  ///< The values that occur: numbers rising, then the others by text.
  std::map<Point, Observation> measurements;

  /// Adds a measurement. Where the point has one already, the faster is kept.
  void add(const Point& point, const Observation& observation);
};

/// `trials` has the form that runs.hpp describes, and must not be empty.
Recording recording_of(const boost::json::array& trials, std::string origin);

}  // namespace autotune::tuner
