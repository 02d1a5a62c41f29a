#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace autotune::tuner {

/// A variant in the finals.
struct Runner {
  std::optional<double> time;  ///< In milliseconds; empty once it has failed.
  bool racing = true;          ///< False for a default configuration that runs only for comparison.
};

/// Times the runners in turn, round after round, so that a drift of the clocks touches all alike.
///
/// `launch` gives the runner of an index that many more launches, and returns its time from all launches in
/// the finals, or nothing if it failed. `elapsed` returns the milliseconds since the race began.
void race(std::vector<Runner> runners, const std::function<std::optional<double>(std::size_t, int)>& launch,
          const std::function<double()>& elapsed);

}  // namespace autotune::tuner
