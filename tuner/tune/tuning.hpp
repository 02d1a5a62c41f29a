#pragma once

#include <set>

#include "tuner/measure/compile_pool.hpp"
#include "tuner/results/recording.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/select/lessons.hpp"

// What a tuning run takes and gives.
namespace autotune::tuner {

/// Without either limit, the strategy decides when to stop.
struct Budget {
  std::optional<std::size_t> trials;
  std::optional<Seconds> time;

  [[nodiscard]] bool limited() const { return trials || time; }
};

/// "200" is a count; "30s", "500ms", "2m" and "1h" are times. Throws an input Error.
Budget parse_budget(std::string_view text);

/// As for a budget, but a bare number is seconds.
Seconds parse_duration(std::string_view text);

struct Progress {
  std::size_t done = 0;
  std::optional<std::size_t> total;
  std::optional<double> best_ms;
  bool finals = false;
  std::string subject;  ///< What is being tuned, where that is one of several things.
};

/// What a search that ended before its finals leaves to the run that holds them.
struct OpenSearch {
  cache::Coverage coverage = cache::Coverage::budget;
  std::set<std::string> superseded;  ///< The stored trials that must go once there is a new winner.
};

struct TuneOptions {
  StrategyKind strategy = StrategyKind::automatic;
  std::uint64_t seed = 0;
  Budget budget;
  bool force = false;           ///< Ignore the winner and the trials that the cache has.
  bool replace_loaded = false;  ///< Ignore a stored winner that was timed under load.
  /// Set by `warm`. A search that a budget ended is resumed. A winner from an earlier driver is timed again
  /// beside its rivals, and is kept without a search if their order holds.
  bool warming = false;
  /// Set for background tuning. The GPU may never be idle or have more memory, so the finals go on until
  /// their outcome is steady, and the winner is not provisional.
  bool beside_application = false;
  /// Nobody has stated the lengths of the buffers, so a default that reaches beyond them is an input Error.
  bool doubt_lengths = false;
  /// The workload is that of a launch which missed, and nobody has asked for a tuning on it.
  bool for_launch = false;
  /// The run ends before the finals, and stores no winner. Its `best` is the fastest trial.
  bool search_only = false;
  /// Set where the run serves a choice for many problems. A sound winner from a wider search then stays.
  bool keep_wider = false;
  /// If it has any, there is no search, and these are all timed as finalists.
  std::vector<Config> field;
  /// The search that a field concludes. Without it, a field stores no winner.
  std::optional<OpenSearch> searched;
  std::vector<Recording> priors;  ///< They go before those that the cache gives.
  CompileOptions compile;
  std::optional<Seconds> launch_timeout;
  std::function<void(const Progress&)> progress = [](const Progress&) {};
};

/// What is known of the configurations that launches may run.
struct Findings {
  /// The leading configuration's, its fallbacks', and those of any that it replaced.
  std::vector<GuardReport> guards;
  std::vector<std::string> notes;  ///< Each was given as a warning too.
};

struct TuneResult : Findings {
  jit::Device device;
  Sizes sizes;
  bool cached = false;
  bool confirmed = false;         ///< An earlier driver's winner stood, so there was no search.
  std::optional<Trial> best;      ///< Empty for a problem of size 0, and where nothing worked.
  std::optional<Trial> baseline;  ///< The default configuration.
  std::vector<Trial> trials;
  std::optional<cache::WinnerRecord> record;  ///< As stored by this run, but for `keep_wider`.
  std::string reference;
  std::string failure;  ///< Why there is no winner; empty if there is one, or nothing to tune.
  /// False if no data could show a wrong result. `best` is then only the fastest, and is not stored.
  bool checked = true;
  std::optional<double> unwritten;  ///< The largest share of an output that the reference leaves as it was.
  /// Where the winners of many problems were chosen together: how much worse `best` is than this one's own.
  std::optional<double> loss;
  std::optional<OpenSearch> open_search;  ///< Set where TuneOptions::search_only has ended the run.
  bool under_load = false;
  bool throttled = false;
  std::optional<std::uint64_t> configurations;  ///< The valid ones, if this run counted them.
  std::size_t compiled = 0;
  std::size_t resumed = 0;  ///< Trials taken over from an earlier run.
  std::size_t priors = 0;   ///< Files and other tunings that the search was given.
  double seconds = 0;
};

}  // namespace autotune::tuner
