#pragma once

#include <set>

#include "tuner/check/checker.hpp"
#include "tuner/measure/judge.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::tuner {

/// The trials of one run, by point. Each is stored as it ends, so that an interrupted run can resume.
class RunTrials {
 public:
  /// `own` is the case, and `data` the name of the data, on which the trials run.
  RunTrials(cache::Store& store, Logbook& logbook, cache::TuningKey key, Case own, std::string data,
            Clock::time_point start)
      : store_(store),
        logbook_(logbook),
        key_(std::move(key)),
        own_(std::move(own)),
        data_(std::move(data)),
        start_(start) {}

  /// With `resume`, takes over the stored trials of this data that `space` has and that are not `superseded`,
  /// if one was right. The other stored trials of `space` stay until this run has something in their place.
  void open(const Space& space, bool resume, std::set<std::string> superseded);

  [[nodiscard]] const std::set<std::string>& superseded() const { return superseded_; }

  /// Removes the stored trials that `open` did not take over and this run has not replaced, except those of
  /// other objectives' winners.
  void remove_superseded();

  /// Whether an accident has kept a point from being judged, and had not in the run before.
  [[nodiscard]] bool has_new_accident() const;

  /// The points of an earlier run that an accident kept from being judged.
  [[nodiscard]] const std::vector<Point>& unjudged() const { return unjudged_; }

  /// Removes all of the run's trials from the store.
  void forget();

  /// Makes checks of the trials that failed by their own doing. That happens by itself once one trial is
  /// right, since until then the fault is as likely in the data.
  void add_failures_as_checks();

  /// Makes checks of the trials that were right.
  void add_passes_as_checks();

  [[nodiscard]] const std::string& data() const { return data_; }

  void record(const Point& point, Trial trial);

  [[nodiscard]] const std::map<Point, Trial>& by_point() const { return trials_; }

  /// The points that were right, the fastest first.
  [[nodiscard]] std::vector<Point> ranking() const;

  /// Those that may win under the objective, the best first.
  [[nodiscard]] std::vector<Point> standings() const;

 private:
  [[nodiscard]] const Spec& spec() const { return logbook_.history().program().spec(); }

  cache::Store& store_;
  Logbook& logbook_;
  cache::TuningKey key_;
  Case own_;
  std::string data_;
  std::set<std::string> superseded_;
  std::vector<Point> unjudged_;
  std::vector<Trial> unreported_failures_;
  bool has_right_trial_ = false;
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
  cache::Transaction& transaction;  ///< Holds the writes back until the input is known to be good.
  Logbook& logbook;
  RunTrials& trials;
  Builder& builder;
  Judge& judge;
  const Trace& trace;

  [[nodiscard]] CandidateBuilder candidates() const { return {program, builder}; }
  [[nodiscard]] Candidate candidate(const Config& config) const {
    return candidates().build_now(binding, config, binding.steps(config));
  }
};

/// The search: strategy, limits, compile pool, limits again, GPU. The calling thread leads, the pool's
/// threads compile and one more thread drives the GPU, so that the three overlap. Commits the transaction
/// once the arguments are known to match the kernel.
cache::Coverage search(const Run& run, Strategy& strategy, Workload workload);

/// Measures the energy of the trials that could have the least, and of the default.
void measure_energy(const Run& run);

/// What came of timing the fastest trials again.
struct FinalsOutcome {
  std::optional<Point> winner;
  bool under_load = false;
  std::set<std::string> throttling;  ///< What held the GPU's clocks down.
  std::shared_ptr<Checker> checker;  ///< Set where there is a winner.
  std::string blindness;             ///< Why the outputs of the search itself were no evidence; else empty.
};

/// Checks the fastest trials at the spec's other sizes, times them again, interleaved, and checks the winner
/// once more at the edge of its memory.
FinalsOutcome hold_finals(const Run& run);

}  // namespace autotune::tuner
