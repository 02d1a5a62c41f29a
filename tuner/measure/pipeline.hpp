#pragma once

#include <set>

#include "tuner/measure/judge.hpp"
#include "tuner/measure/tuning.hpp"

namespace autotune::tuner {

/// The trials of one run, by point. Each is stored as it ends, so that an interrupted run can resume.
class Ledger {
 public:
  Ledger(const Spec& spec, cache::Store& store, cache::TuningKey key, Clock::time_point start)
      : spec_(spec), store_(store), key_(std::move(key)), start_(start) {}

  /// With `resume`, takes over the stored trials that `space` has, if one was right. Else it clears them.
  void open(const Space& space, bool resume);

  void record(const Point& point, Trial trial);

  [[nodiscard]] const std::map<Point, Trial>& trials() const { return trials_; }

  /// The points that were right, the fastest first.
  [[nodiscard]] std::vector<Point> ranking() const;

 private:
  const Spec& spec_;
  cache::Store& store_;
  cache::TuningKey key_;
  Clock::time_point start_;
  std::map<Point, Trial> trials_;
};

/// The parts of a run that its stages share.
struct Run {
  const Program& program;
  const Binding& binding;
  const Space& space;
  const TuneOptions& options;
  Clock::time_point start;
  std::stop_token stop;
  cache::Store& store;
  Ledger& ledger;
  Builder& builder;
  Judge& judge;
};

/// The search: strategy, limits, compile pool, limits again, GPU. The calling thread leads, the pool's
/// threads compile and one more thread drives the GPU, so that the three overlap. Releases the store's held
/// writes once the arguments are known to match the kernel.
cache::Coverage search(const Run& run, Strategy& strategy, Workload workload);

struct Verdict {
  std::optional<Point> winner;
  bool under_load = false;
  std::set<std::string> throttling;  ///< What held the GPU's clocks down.
};

/// Checks the fastest trials at the spec's other sizes, and times them again, interleaved.
Verdict hold_finals(const Run& run);

}  // namespace autotune::tuner
