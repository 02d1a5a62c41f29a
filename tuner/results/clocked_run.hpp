#pragma once

#include <stop_token>

#include "tuner/results/recording.hpp"

namespace autotune::tuner {

/// What a plain `tune` would have come to.
struct ClockedRun {
  std::optional<double> best_ms;
  double seconds = 0;  ///< Simulated.
  std::size_t trials = 0;
};

/// Plays a search and its finals against a simulated clock, with `jobs` compilers and one GPU. Compiles and
/// launches take what `recording` says, and nothing else takes any time. `space` must be the recording's.
ClockedRun play_clocked(const Recording& recording, const Space& space, Strategy& strategy, std::size_t jobs,
                        const std::stop_token& stop = {});

}  // namespace autotune::tuner
