#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "cache/records.hpp"

namespace autotune::tuner {

/// A value for each of a spec's problem sizes, in their order.
using Sizes = std::vector<std::int64_t>;

/// The worker's meters that an objective may name. All but the first launch a kernel again and again.
inline constexpr std::array<std::string_view, 4> kMeters{"cold", "warm", "graph", "energy"};

enum class Metric { time, energy, error };
inline constexpr std::array<std::string_view, 3> kMetricNames{"time", "energy", "error"};

enum class Fold { geomean, worst };
inline constexpr std::array<std::string_view, 2> kFoldNames{"geomean", "worst"};

inline constexpr std::size_t kMaxShapes = 256;

/// One of the problems of an objective.
struct WeightedSizes {
  Sizes sizes;
  double weight = 1;

  bool operator==(const WeightedSizes&) const = default;
};

/// For WinnerRecord::shapes. It does not depend on their order.
std::string digest_of(const std::vector<WeightedSizes>& shapes);

/// An objective as `--objective` takes it, from its meter and its name; empty for the default one.
std::string objective_text(std::string_view meter, std::string_view name);

/// What tuning makes as small as it can.
struct Objective {
  std::string meter = "cold";
  Metric minimize = Metric::time;

  /// A second metric, which makes a front with the first. A winner keeps to the two limits on it.
  std::optional<Metric> versus;
  std::optional<double> within;  ///< A share above the least value that any configuration has.
  std::optional<double> at_most;

  // With one of these two, the winners of many problems are chosen together.
  std::optional<Fold> fold;    ///< One configuration serves all.
  std::optional<double> loss;  ///< The fewest do that are within this share of each problem's own winner.
  std::vector<WeightedSizes> over;  ///< Empty for the problems that applications have launched.

  [[nodiscard]] bool repeats() const { return meter != kMeters[0]; }
  [[nodiscard]] bool measures_energy() const { return meter == "energy"; }
  [[nodiscard]] bool has_shapes() const { return fold || loss; }

  [[nodiscard]] bool limits_error() const { return versus == Metric::error && (within || at_most); }

  /// Whether `winner` was chosen together with other problems than those of `over`.
  [[nodiscard]] bool has_other_shapes(const cache::WinnerRecord& winner) const {
    return !over.empty() && !winner.shapes.empty() && winner.shapes != digest_of(over);
  }

  /// The same for one problem by itself.
  [[nodiscard]] Objective alone() const { return {meter, minimize, versus, within, at_most}; }

  /// Under which its winners are stored, beside the meter: its further keys, or without any what it
  /// minimizes.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string text() const { return objective_text(meter, name()); }

  /// Empty if the trial has failed, or has no measurement of that.
  [[nodiscard]] std::optional<double> value(Metric metric, const cache::TrialFacts& trial) const;
  [[nodiscard]] std::optional<double> score(const cache::TrialFacts& trial) const {
    return value(minimize, trial);
  }

  /// Whether the trial is known to be beyond `at_most`.
  [[nodiscard]] bool excludes(const cache::TrialFacts& trial) const;

  /// The indices of the trials that may win, the best first.
  [[nodiscard]] std::vector<std::size_t> standings(const std::vector<const cache::TrialFacts*>& trials) const;
};

}  // namespace autotune::tuner
