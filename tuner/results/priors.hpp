#pragma once

#include "tuner/results/recording.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/select/history.hpp"

// Measurements from elsewhere, as a strategy takes them.
namespace autotune::tuner {

/// Matches parameters by name, in another case if need be. A row with a value that the space lacks is
/// dropped, and a dimension that the recording lacks takes the space's default. Of rows that fall on one
/// point, the fastest stands. Empty if no parameter is shared, or no row that is left has a time.
Prior to_prior(const Recording& recording, const Space& space);

/// The priors of the user's files, with a warning for each one that is of no use.
std::vector<Prior> file_priors(const std::vector<Recording>& recordings, const Space& space,
                               const Warn& warn);

/// The trials of the same kernel's three nearest finished tunings, nearest first. Never those of `key`
/// itself.
std::vector<Prior> cached_priors(History& history, const cache::TuningKey& key, const Binding& binding,
                                 const Space& space);

}  // namespace autotune::tuner
