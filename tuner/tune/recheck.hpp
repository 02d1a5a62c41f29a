#pragma once

#include "tuner/tune/pipeline.hpp"

// After a driver upgrade: timing the old finalists again, in place of a search.
namespace autotune::tuner {

/// The finalists of the latest finished search for this GPU and problem under another driver, the winner
/// first and then by time. Empty unless `options` ask for them, and once a search under this driver has
/// begun.
std::vector<Point> earlier_finalists(History& history, const Binding& binding, const Space& space,
                                     const TuneOptions& options);

/// Checks and times `finalists`. There is no winner if one of them fails, or their order has changed.
FinalsOutcome recheck(const Run& run, const std::vector<Point>& finalists, Workload workload);

/// Tries these points and the default, and holds the finals.
FinalsOutcome time_only(const Run& run, const std::vector<Point>& points, Workload workload);

}  // namespace autotune::tuner
