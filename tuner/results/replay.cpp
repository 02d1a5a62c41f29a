#include "tuner/results/replay.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <thread>

#include "base/clock.hpp"
#include "tuner/results/clocked_run.hpp"
#include "tuner/results/priors.hpp"

namespace autotune::tuner {
namespace {

struct SeedSearch {
  std::map<std::size_t, double> improvements;  ///< Each new best time, by the index of its evaluation.
  std::size_t evaluations = 0;
  double wall_seconds = 0;
  double simulated_seconds = 0;
};

Space recorded_space(const Recording& recording) {
  double total = 1;
  for (const Dimension& dimension : recording.dimensions)
    total *= static_cast<double>(dimension.values.size());
  if (total >= 0x1p63)
    fail_input("{}: its parameters' values have {:.3g} combinations, and replay takes fewer than 2^63",
               recording.origin, total);
  std::vector<Point> points = mapped(recording.measurements, [](const auto& row) { return row.first; });
  return {recording.dimensions, points};
}

/// A recording has no spec, but Kernel Tuner and T1 files give the sides of a block these names.
std::function<LaunchFacts(const Point&)> recorded_launches(const Recording& recording) {
  std::vector<std::size_t> sides;
  for (std::size_t d = 0; d < recording.dimensions.size(); ++d) {
    const auto& [name, values] = recording.dimensions[d];
    if ((name == "block_size_x" || name == "block_size_y" || name == "block_size_z") &&
        std::ranges::all_of(values,
                            [](const Value& value) { return value.is_integer() && value.integer() > 0; }))
      sides.push_back(d);
  }
  if (sides.empty()) return {};
  return [&recording, sides](const Point& point) {
    LaunchFacts launch{.threads = 1};
    for (const std::size_t d : sides) launch.threads *= recording.dimensions[d].values[point[d]].real();
    return launch;
  };
}

SeedSearch run_seed(const Recording& recording, Strategy& strategy, std::size_t budget,
                    const std::stop_token& stop) {
  SeedSearch search;
  for (; search.evaluations < budget; ++search.evaluations) {
    if (stop.stop_requested()) fail_cancelled();
    const std::optional<Point> point = strategy.ask();
    if (!point) break;
    const std::optional<double> time = recording.measurements.at(*point).time;
    strategy.tell(*point, {time});
    if (time && (search.improvements.empty() || *time < search.improvements.rbegin()->second))
      search.improvements.emplace(search.evaluations, *time);
  }
  return search;
}

SeedSearch search_of(const ClockedRun& run) {
  SeedSearch search{.evaluations = run.trials, .simulated_seconds = run.seconds};
  if (run.best_ms) search.improvements.emplace(0, *run.best_ms);
  return search;
}

}  // namespace

ReplayResult replay(const Recording& recording, const ReplayOptions& options, const Warn& warn,
                    const std::stop_token& stop) {
  ReplayResult result{.best_ms = HUGE_VAL};
  for (const auto& row : recording.measurements)
    result.best_ms = std::min(result.best_ms, row.second.time.value_or(HUGE_VAL));
  if (std::isinf(result.best_ms))
    fail_input("{}: no configuration has both a time and the status ok, so there is no best to find",
               recording.origin);
  const Space space = recorded_space(recording);
  const std::vector<Prior> priors = options.strategy == StrategyKind::automatic
                                        ? file_priors(options.priors, space, warn)
                                        : std::vector<Prior>();
  result.priors = priors.size();
  const std::size_t budget = std::min(options.budget, recording.measurements.size());

  std::vector<SeedSearch> searches(options.seeds);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < searches.size(); i = next++) {
      const auto start = Clock::now();
      const auto strategy =
          make_strategy(space, {.kind = options.strategy,
                                .seed = options.first_seed + i,
                                .width = options.jobs.value_or(1),
                                .budgeted = !options.jobs,
                                .priors = priors,
                                .trials = options.jobs ? std::nullopt : std::optional(budget),
                                .launch_of = recorded_launches(recording)});
      searches[i] = options.jobs ? search_of(play_clocked(recording, space, *strategy, *options.jobs, stop))
                                 : run_seed(recording, *strategy, budget, stop);
      searches[i].wall_seconds = seconds_since(start);
    }
  };
  std::vector<std::future<void>> threads(
      std::min<std::size_t>(searches.size(), std::max(1U, std::thread::hardware_concurrency())));
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) thread.get();

  result.by_budget.resize(options.jobs ? 0 : budget);
  const auto seeds = static_cast<double>(searches.size());
  double wall_seconds = 0;
  for (const SeedSearch& search : searches) {
    double score = 0;
    for (std::size_t i = 0; i < result.by_budget.size(); ++i) {
      if (search.improvements.contains(i)) score = result.best_ms / search.improvements.at(i);
      result.by_budget[i] += score;
    }
    result.by_seed.push_back(
        search.improvements.empty() ? 0 : result.best_ms / search.improvements.rbegin()->second);
    result.score += result.by_seed.back();
    result.trials += static_cast<double>(search.evaluations) / seeds;
    result.seconds += search.simulated_seconds / seeds;
    wall_seconds += search.wall_seconds / seeds;
  }
  for (double& sum : result.by_budget) sum /= seeds;
  result.score /= seeds;
  result.ask_ms = 1e3 * wall_seconds / std::max(result.trials, 1.0);
  return result;
}

}  // namespace autotune::tuner
