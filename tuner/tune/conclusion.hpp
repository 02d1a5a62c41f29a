#pragma once

#include "tuner/tune/pipeline.hpp"

namespace autotune::tuner {

/// Completes `result`, which must have its baseline. Unless the reference is in doubt or gave no evidence, it
/// probes the winner and its fallbacks, and stores them.
void conclude(const Run& run, const FinalsOutcome& finals, cache::Coverage coverage, const Warn& warn,
              TuneResult& result);

/// For TuneOptions::search_only, once a trial is right.
void conclude_search(const Run& run, cache::Coverage coverage, TuneResult& result);

/// The warning for a winner that was timed on a throttled GPU. `reasons` is empty for one from the cache.
std::string throttled_warning(const Spec& spec, const std::set<std::string>& reasons);

}  // namespace autotune::tuner
