#pragma once

#include <cmath>

#include "tuner/search/prospects.hpp"

namespace autotune::tuner {

/// Says when a search without a budget is over.
class StoppingRule {
 public:
  StoppingRule(const Space& space, const StrategyOptions& options);

  /// `is_news` is false for a point whose code had a result before.
  void tell(const Point& point, const Observation& observation, bool is_news);

  /// Counts a point that was tried in vain, such as one whose compile was killed.
  void visit(const Point& point);

  /// It is over once the best is at the memory's limit. Otherwise it goes on while a region is unseen, or
  /// some point is worth its time.
  [[nodiscard]] bool is_over(const Prospects& prospects) const;

  /// Whether the point is expected to gain enough for the time that it still takes.
  [[nodiscard]] bool is_worth_its_time(const Prospects& prospects, const Prospect& prospect) const;

  /// Whether `point` would show something that must be seen before the end, and is no straggler. That is a
  /// region in which hardly anything was tried, or the best with another value of a switch. Each value of a
  /// short dimension makes one region, and so does each quarter of a long one. Late in a long search, the
  /// surroundings of the best count too.
  [[nodiscard]] bool is_unseen(const Prospects& prospects, const Point& point) const;

  /// Counts the trials since the best last improved by 1%.
  [[nodiscard]] std::size_t stalled() const { return stalled_; }

 private:
  [[nodiscard]] bool is_at_memory_limit() const;

  /// If `point` is the best with another value of a switch, this returns the region of that value.
  [[nodiscard]] std::optional<std::size_t> switch_of(const Point& point) const;

  double compilers_;  ///< As many as work on something good at once, which is far from all.
  double floor_ms_;
  std::uint64_t space_size_;
  double patience_;  ///< After so many trials without a gain, the model is believed e times less.
  std::vector<std::vector<std::size_t>> region_of_;  ///< For each dimension, by value.
  std::vector<std::size_t> region_trials_;
  Point best_;
  std::set<std::size_t> switched_;    ///< The regions that were tried beside the best, or one nearly as fast.
  double switched_at_ms_ = HUGE_VAL;  ///< The best time when that set was last emptied.
  std::array<double, 3> least_times_{HUGE_VAL, HUGE_VAL, HUGE_VAL};  ///< Rising.
  std::size_t stalled_ = 0;
};

}  // namespace autotune::tuner
