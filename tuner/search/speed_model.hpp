#pragma once

#include <array>

#include "tuner/search/gaussian_process.hpp"

namespace autotune::tuner {

/// The results that a search has been told, with the fastest first and the failures last.
using RankedTrials = std::vector<std::pair<Point, Observation>>;

/// Fits `model` to the speeds of `trials`, as shares of the best. The first of them must have a time.
void fit_speeds(GaussianProcess& model, const RankedTrials& trials, bool with_prior);

/// By what share a point is expected to improve on the best speed, where its own is normally distributed.
double expected_gain(double mean, double deviation);

/// Learns how much slower than a model of the parameters expects those variants are that spill registers, or
/// that have far less occupancy than the best. Both are known only after a compile.
class Handicaps {
 public:
  /// What to add to the expected speed of `build`, where `best` is that of the fastest point.
  [[nodiscard]] double of(const Build& build, const Build& best) const;

  /// `surprise` is the speed that was measured, less the one that the model expected.
  void learn(const Build& build, const Build& best, double surprise);

 private:
  enum Kind { none, spills, low_occupancy };

  struct Mean {
    double sum = 0;
    double count = 2;  ///< The first guess counts as two trials.
  };

  static Kind kind_of(const Build& build, const Build& best);

  std::array<Mean, 3> surprises_{{{0}, {-0.3}, {-0.1}}};
};

}  // namespace autotune::tuner
