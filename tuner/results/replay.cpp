#include "tuner/results/replay.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <thread>

#include "base/clock.hpp"
#include "tuner/results/priors.hpp"

namespace autotune::tuner {
namespace {

struct SeedRun {
  std::vector<std::pair<std::size_t, double>>
      improvements;  ///< The evaluation's index, and the new best time.
  std::size_t evaluations = 0;
  double seconds = 0;
};

Space recorded_space(const Recording& recording) {
  double total = 1;
  for (const Dimension& dimension : recording.dimensions)
    total *= static_cast<double>(dimension.values.size());
  if (total >= 0x1p63)
    fail_input("{}: its parameters' values have {:.3g} combinations, and replay takes fewer than 2^63",
               recording.origin, total);
  std::vector<Point> points;
  points.reserve(recording.measurements.size());
  for (const auto& row : recording.measurements) points.push_back(row.first);
  return {recording.dimensions, points};
}

SeedRun run_seed(const Recording& recording, Strategy& strategy, std::size_t budget,
                 const std::stop_token& stop) {
  SeedRun run;
  const auto start = Clock::now();
  for (; run.evaluations < budget; ++run.evaluations) {
    if (stop.stop_requested()) fail_cancelled();
    const std::optional<Point> point = strategy.ask();
    if (!point) break;
    const std::optional<double> time = recording.measurements.at(*point).time_ms;
    strategy.tell(*point, {time});
    if (time && (run.improvements.empty() || *time < run.improvements.back().second))
      run.improvements.emplace_back(run.evaluations, *time);
  }
  run.seconds = seconds_since(start);
  return run;
}

}  // namespace

ReplayResult replay(const Recording& recording, const ReplayOptions& options, const Warn& warn,
                    const std::stop_token& stop) {
  ReplayResult result{.best_ms = HUGE_VAL};
  for (const auto& row : recording.measurements)
    result.best_ms = std::min(result.best_ms, row.second.time_ms.value_or(HUGE_VAL));
  if (std::isinf(result.best_ms))
    fail_input("{}: no configuration has both a time and the status ok, so there is no best to find",
               recording.origin);
  const Space space = recorded_space(recording);
  const std::vector<Prior> priors = options.strategy == StrategyKind::automatic
                                        ? file_priors(options.priors, space, warn)
                                        : std::vector<Prior>();
  result.priors = priors.size();
  const std::size_t budget = std::min(options.budget, recording.measurements.size());

  std::vector<SeedRun> runs(options.seeds);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < runs.size(); i = next++) {
      const StrategyOptions chosen{options.strategy, options.first_seed + i, 1, true, priors};
      runs[i] = run_seed(recording, *make_strategy(space, chosen), budget, stop);
    }
  };
  std::vector<std::future<void>> threads(
      std::min<std::size_t>(runs.size(), std::max(1U, std::thread::hardware_concurrency())));
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) thread.get();

  result.by_budget.resize(budget);
  double seconds = 0, evaluations = 0;
  for (const SeedRun& run : runs) {
    double score = 0;
    auto improvement = run.improvements.begin();
    for (std::size_t i = 0; i < budget; ++i) {
      if (improvement != run.improvements.end() && improvement->first == i)
        score = result.best_ms / (improvement++)->second;
      result.by_budget[i] += score;
    }
    result.by_seed.push_back(score);
    seconds += run.seconds;
    evaluations += static_cast<double>(run.evaluations);
  }
  for (double& sum : result.by_budget) sum /= static_cast<double>(runs.size());
  result.ask_ms = 1e3 * seconds / std::max(evaluations, 1.0);
  return result;
}

}  // namespace autotune::tuner
