#pragma once

#include <deque>

#include "tuner/runtime/services.hpp"

namespace autotune::runtime {

/// Sizes that round up to the same powers of two share their winner; 0 is a class of its own.
inline int size_class(std::int64_t size) {
  return size == 0 ? 0 : 1 + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size - 1)));
}

/// A configuration to try, and where it came from.
struct Proposal {
  tuner::Config config;
  Origin origin = Origin::spec_default;
  std::optional<double> time_ms;
  std::string compiler;
};

/// The configurations for one class of sizes on one GPU, the best first. Each stage is read only when those
/// before it have run out, so an exact winner costs no further query.
///
/// 1. The class's own winner, and then its other right trials, by time.
/// 2. Other winners, the nearest first, and then the right trials of the nearest on this GPU.
/// 3. The default configuration, and last any other of the space.
///
/// A configuration that was wrong, crashed or hung in the nearest run on this GPU is never proposed.
class Ranking {
 public:
  Ranking(Services& services, const tuner::Program& program, const tuner::Binding& binding,
          const std::vector<cache::WinnerRecord>& winners);

  /// Whether the class has a winner of its own that was timed on an idle GPU.
  [[nodiscard]] bool tuned() const { return !sources_.empty() && sources_[0].origin == Origin::exact; }

  /// The next that was not proposed before. `binding` is that of the launch which needs one.
  std::optional<Proposal> next(const tuner::Binding& binding);

 private:
  struct Source {
    cache::WinnerRecord winner;
    Origin origin;
    double distance;
  };

  bool refill(const tuner::Binding& binding);
  void queue_winner(const Source& source);
  void read_trials();
  void queue_space(const tuner::Binding& binding);

  Services& services_;
  const tuner::Spec& spec_;
  std::vector<Source> sources_;
  std::deque<Proposal> queue_;
  std::set<std::string> seen_;
  int stage_ = 0;
  tuner::Sizes space_tried_at_;
};

}  // namespace autotune::runtime
