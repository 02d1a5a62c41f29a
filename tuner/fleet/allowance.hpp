#pragma once

#include "base/mutex.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::tuner {

/// Deals one budget out to jobs, of which `takers` run at once. Thread-safe.
class Allowance {
 public:
  Allowance(const Budget& total, std::size_t takers)
      : total_(total), takers_(takers), trials_left_(total.trials.value_or(0)) {}

  /// What a job may spend; empty once nothing is left.
  std::optional<Budget> take() {
    const Lock lock(mutex_);
    Budget part;
    if (total_.time) part.time = *total_.time - Seconds(seconds_since(start_));
    if (total_.trials) part.trials = std::min(trials_left_, (*total_.trials + takers_ - 1) / takers_);
    if ((part.time && part.time->count() <= 0) || part.trials == std::size_t{0}) return std::nullopt;
    trials_left_ -= part.trials.value_or(0);
    return part;
  }

  [[nodiscard]] bool out_of_time() const {
    return total_.time && seconds_since(start_) >= total_.time->count();
  }

  /// Returns the trials of `part` that were not used.
  void settle(const Budget& part, std::size_t used) {
    const Lock lock(mutex_);
    if (part.trials) trials_left_ += *part.trials - std::min(used, *part.trials);
  }

 private:
  Budget total_;
  std::size_t takers_;
  Clock::time_point start_ = Clock::now();
  Mutex mutex_;
  std::size_t trials_left_ GUARDED_BY(mutex_);
};

}  // namespace autotune::tuner
