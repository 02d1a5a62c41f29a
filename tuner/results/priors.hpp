#pragma once

#include "tuner/results/recording.hpp"
#include "tuner/select/history.hpp"

// A prior is a set of measurements from elsewhere, from which a search starts.
namespace autotune::tuner {

/// Makes priors of the user's files, and warns of each file that is of no use. Parameters are matched by
/// name, in another case if need be. A row with a value that the space lacks is dropped, and a parameter that
/// the file lacks takes the space's default.
std::vector<Prior> file_priors(const std::vector<Recording>& recordings, const Space& space,
                               const Warn& warn);

/// Makes priors of the same kernel's three nearest finished tunings, the nearest first. The tuning that `key`
/// names is not among them.
std::vector<Prior> cached_priors(History& history, const cache::TuningKey& key, const Binding& binding,
                                 const Space& space);

}  // namespace autotune::tuner
