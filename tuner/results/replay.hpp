#pragma once

#include <stop_token>

#include "base/fail.hpp"
#include "tuner/results/recording.hpp"

namespace autotune::tuner {

struct ReplayOptions {
  StrategyKind strategy = StrategyKind::automatic;
  std::size_t budget = 100;  ///< How many trials each seed gets. A failure counts as one.
  /// If set, there is no budget: each seed plays a plain `tune` against a clock, with so many compilers.
  std::optional<std::size_t> jobs;
  std::size_t seeds = 10;
  std::uint64_t first_seed = 0;
  std::vector<Recording> priors;
};

/// A score is the recording's best time over the best time found, and 0 where nothing was found.
struct ReplayResult {
  double best_ms = 0;
  double score = 0;               ///< The mean over the seeds.
  std::vector<double> by_budget;  ///< The mean score after 1, 2, ... trials; empty with a clock.
  std::vector<double> by_seed;    ///< The final score of each seed.
  double trials = 0;              ///< Their mean count.
  double seconds = 0;             ///< The mean simulated time, with a clock.
  double ask_ms = 0;              ///< The mean wall time that the strategy took for one trial.
  std::size_t priors = 0;         ///< How many of the priors were of use.
};

/// Runs the strategy that `tune` would, with `recording` in place of the GPU. Seeds run side by side, and
/// only `ask_ms` depends on that. Throws an input Error if no configuration has a time.
ReplayResult replay(const Recording& recording, const ReplayOptions& options, const Warn& warn,
                    const std::stop_token& stop = {});

}  // namespace autotune::tuner
