// How the winners of one set of runs differ from those of another.
#pragma once

#include "base/fail.hpp"
#include "tuner/results/runs.hpp"

namespace autotune::tuner {

/// The winner's score at one problem, before and after.
struct Change {
  enum class Verdict { same, better, worse, broken, mended, added, removed };

  // Either is null where only the other side has that problem.
  const json::object* before_run = nullptr;
  json::object* after_run = nullptr;
  std::string_view metric = "time_ms";
  std::optional<double> before;  ///< Empty where there is no winner.
  std::optional<double> after;
  double uncertainty = 0;  ///< Of `share`, at a confidence of 95%.

  /// By how much the score has grown; 0.05 is 5% slower.
  [[nodiscard]] std::optional<double> share() const;

  /// A change counts if it is beyond both its uncertainty and `threshold`.
  [[nodiscard]] Verdict verdict(double threshold) const;

  /// Takes its figures from scores that were measured in pairs.
  void take_pairs(const std::vector<double>& befores, const std::vector<double>& afters);

  [[nodiscard]] json::object json_of(double threshold) const;
};

std::string_view name_of(Change::Verdict verdict);

/// Pairs the runs by kernel, problem, tag and objective. Names of kernels and GPUs, and set constants, count
/// only where a side has several, and of several versions the newest stands. The result points into both.
std::vector<Change> find_changes(const Runs& before, Runs& after, const Warn& warn);

}  // namespace autotune::tuner
