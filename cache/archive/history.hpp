#pragma once

#include <functional>
#include <vector>

#include "base/files.hpp"
#include "cache/records.hpp"

namespace autotune::cache {

/// All that a cache knows of one kernel at one problem on one GPU.
struct StoredTuning {
  TuningKey key;
  std::string name;
  /// The newest of its winners of one objective. It is empty where nothing worked, or the search has not
  /// ended.
  std::optional<WinnerRecord> winner;
  std::vector<TrialRecord> trials;  ///< In the order in which they ended.
  std::string constants;  ///< A JSON object of those that were set from outside the spec; empty if unknown.
};

/// Calls `visit` for each tuning that has a winner or trials, once for each objective. `file` is only read.
/// Throws an input Error if it is missing, damaged, newer or another program's.
void read_tunings(const fs::path& file, const std::function<void(const StoredTuning&)>& visit);

}  // namespace autotune::cache
