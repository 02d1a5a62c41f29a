#include "tuner/results/replay.hpp"

#include "base/text.hpp"
#include "cli/commands/command.hpp"
#include "tuner/results/read.hpp"

namespace autotune::cli {
namespace {

void add_replay_flags(po::options_description& flags) {
  add_strategy_flag(flags);
  flags.add_options()("budget", word("N"), "trials for each seed (default: 100)");
  flags.add_options()("jobs", word("N"), "play a plain tune against a clock, with this many compilers");
  flags.add_options()("seeds", word("K"), "how many searches to average (default: 10)");
  flags.add_options()("seed", word("FIRST"), "seed of the first search (default: 0)");
  add_prior_flag(flags);
}

/// Returns 1, 2, 5, 10, 25, 50, 100, 200, 500 and so on, ending with `last`.
std::vector<std::size_t> shown_budgets(std::size_t last) {
  std::vector<std::size_t> budgets;
  for (std::size_t decade = 1; decade < last; decade *= 10)
    for (const std::size_t budget : {decade, decade == 10 ? 25 : 2 * decade, 5 * decade})
      if (budget < last) budgets.push_back(budget);
  if (last > 0) budgets.push_back(last);
  return budgets;
}

void replay_one(const Invocation& call, const tuner::Recording& recording,
                const tuner::ReplayOptions& options) {
  const std::string strategy = call.has("strategy") ? call.text("strategy") : "auto";
  const tuner::ReplayResult result = tuner::replay(recording, options, call.warn(), call.stop);
  const auto failed =
      std::ranges::count_if(recording.measurements, [](const auto& row) { return !row.second.time; });
  json::object by_budget;
  std::vector<Row> rows{{"trials", "score"}};
  for (const std::size_t budget : shown_budgets(result.by_budget.size())) {
    by_budget[std::to_string(budget)] = result.by_budget[budget - 1];
    rows.push_back({std::to_string(budget), fmt::format("{:.3f}", result.by_budget[budget - 1])});
  }
  if (call.has("json")) {
    call.terminal.object({{"score", result.score},
                          {"score_by_budget", std::move(by_budget)},
                          {"score_by_seed", json::array(result.by_seed.begin(), result.by_seed.end())},
                          {"seconds", options.jobs ? json::value(result.seconds) : json::value()},
                          {"trials", result.trials},
                          {"jobs", options.jobs ? json::value(*options.jobs) : json::value()},
                          {"ask_ms", result.ask_ms},
                          {"origin", recording.origin},
                          {"strategy", strategy},
                          {"budget", options.jobs ? json::value() : json::value(options.budget)},
                          {"seeds", options.seeds},
                          {"priors", result.priors},
                          {"configurations", recording.measurements.size()},
                          {"failed", failed},
                          {"best_ms", result.best_ms}});
    return;
  }
  call.terminal.line(fmt::format("{} configurations of {} parameters, of which {} failed; the best takes {}",
                                 recording.measurements.size(), recording.dimensions.size(), failed,
                                 time_text(result.best_ms)));
  if (options.jobs)
    call.terminal.line(fmt::format(
        "A plain tune with {} would try {:.0f} of them, in {:.2f} s of simulated time.",
        counted(static_cast<std::int64_t>(*options.jobs), "compiler"), result.trials, result.seconds));
  else
    call.terminal.table(rows);
  call.terminal.line(fmt::format("Score {:.3f}: best time / best time found by {}, over {}{}.", result.score,
                                 strategy, counted(std::ssize(result.by_seed), "seed"),
                                 priors_text(result.priors)));
}

int run_replay(const Invocation& call) {
  tuner::TuneOptions shared = call.tune_options();
  if (shared.budget.time)
    fail_input("--budget {}: a replay takes no GPU time; give a count of trials, such as 100",
               call.text("budget"));
  tuner::ReplayOptions options{
      .strategy = shared.strategy, .first_seed = shared.seed, .priors = std::move(shared.priors)};
  options.budget = shared.budget.trials.value_or(options.budget);
  if (call.has("jobs") && call.has("budget"))
    call.warn()(
        "--jobs has no effect beside --budget, under which a replay tries one configuration at a time");
  else if (call.has("jobs"))
    options.jobs = shared.compile.jobs;
  options.seeds =
      static_cast<std::size_t>(call.number("seeds", static_cast<std::int64_t>(options.seeds), 1, 100'000));
  const std::vector<tuner::Recording> recordings = tuner::read_recordings(call.text("operand"));
  for (const tuner::Recording& recording : recordings) {
    if (recordings.size() > 1 && !call.has("json")) call.terminal.line(recording.origin);
    replay_one(call, recording, options);
  }
  return 0;
}

}  // namespace

const Command kReplay{"replay", "FILE", "score a search strategy on recorded measurements; needs no GPU",
                      add_replay_flags, run_replay};

}  // namespace autotune::cli
