// What follows from a run's trials and its winner.
#pragma once

#include "tuner/results/runs.hpp"

namespace autotune::tuner {

/// The names of the two figures of a trial that the run's objective weighs, the minimized one first. There is
/// one if it has no second metric.
std::vector<std::string_view> metrics_of(const json::object& run);

/// The trial of the run's winner; `kAbsent` if it has none.
const json::value& winning_trial(const json::object& run);

/// With two metrics, adds `front`: the trials that no other beats in both, by the first metric.
void add_front(json::object& run);

/// Adds `limits`, if the run has a winner and the roofline knows a limit.
void add_limits(json::object& run, const cache::Roofline& roofline);

}  // namespace autotune::tuner
