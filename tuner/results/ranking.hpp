#pragma once

#include <autotune/autotune.hpp>
#include <deque>

#include "tuner/measure/trial.hpp"
#include "tuner/spec/program.hpp"

namespace autotune::tuner {

/// How a Ranking reads the cache, as the methods of a Store with these names do.
struct History {
  std::function<std::vector<cache::WinnerRecord>(const std::string&)> winners_in_class, winners;
  std::function<std::vector<cache::TrialRecord>(const cache::TuningKey&)> trials;
};

/// A configuration to try, and where it came from.
struct Proposal {
  Config config;
  Origin origin = Origin::spec_default;
  std::optional<double> time_ms;
  std::string compiler;
  std::optional<cache::TuningKey> tuned_at;
};

/// The configurations for one class of sizes on one GPU, the best first. Each stage is read only when those
/// before it have run out, so an exact winner costs one query by index, however many there are.
///
/// 1. The class's own winner, and then its other right trials, by time.
/// 2. Other winners, the nearest first, and then the right trials of the nearest on this GPU.
/// 3. The default configuration, and last any other of the space.
///
/// A configuration that was wrong, crashed or hung in the nearest run on this GPU is never proposed.
class Ranking {
 public:
  struct Source {
    cache::WinnerRecord winner;
    Origin origin;
    double distance;
  };

  /// `program` must outlive it.
  Ranking(History history, const Program& program, const Binding& binding);

  /// The kernel's winners, the nearest first. Where the class has its own, the rest may be left out.
  [[nodiscard]] const std::vector<Source>& sources() const { return sources_; }

  /// Whether the class has a winner of its own that was timed on an idle GPU.
  [[nodiscard]] bool tuned() const { return nearest_ == Origin::exact; }

  /// The next that was not proposed before. `binding` is that of the launch which needs one.
  std::optional<Proposal> next(const Binding& binding);

 private:
  [[nodiscard]] bool has_own() const { return nearest_ <= Origin::provisional; }
  void set_sources(const std::vector<cache::WinnerRecord>& winners, const Binding& binding);

  bool refill(const Binding& binding);
  void queue_winner(const Source& source);
  void read_trials();
  void skip_unsound(const std::vector<Trial>& trials);
  void queue_space(const Binding& binding);

  History history_;
  cache::TuningKey key_;
  const Spec& spec_;
  std::vector<Source> sources_;
  Origin nearest_ = Origin::spec_default;  ///< Within the class, when this was made.
  std::deque<Proposal> queue_;
  std::set<std::string> seen_;
  int stage_ = 0;
  Sizes space_tried_at_;
};

}  // namespace autotune::tuner
