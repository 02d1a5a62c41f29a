#pragma once

#include "tuner/search/gaussian_process.hpp"

namespace autotune::tuner {

/// The results that a search has been told, with the fastest first and the failures last.
using RankedTrials = std::vector<std::pair<Point, Observation>>;

/// Counts the trials that have a time.
std::size_t count_timed(const RankedTrials& trials);

/// Chooses, among the first `count` trials, those that a GaussianProcess should learn from. Its cost grows
/// with the cube of their number, so of many it gets the fastest and an even spread of the rest.
RankedTrials training_set(const RankedTrials& trials, std::size_t count);

/// Predicts the logarithm of a point's time, as a second opinion beside the search's model of speed. That
/// model counts all slow points alike, so it cannot tell an unlikely winner from an impossible one. It also
/// avoids the neighbours of failures, though the best point is often just short of a limit.
class TimeModel {
 public:
  explicit TimeModel(const Features& features) : model_(features, false) {}

  struct Contender {
    Point point;
    double lead = 0;  ///< By how many standard deviations it should beat the best; mostly negative.
  };

  /// Returns those of `points` that could still beat the best, in the same order. With too few trials to
  /// judge by, it returns them all with equal leads.
  std::vector<Contender> contenders(const RankedTrials& trials, const std::vector<Point>& points);

 private:
  void refit(const RankedTrials& trials, std::size_t timed);

  GaussianProcess model_;
  std::size_t fitted_ = 0;  ///< How many timed trials there were at the last fit.
};

}  // namespace autotune::tuner
