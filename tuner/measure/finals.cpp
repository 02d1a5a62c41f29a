#include <algorithm>

#include "base/text.hpp"
#include "tuner/measure/pipeline.hpp"
#include "tuner/measure/rules.hpp"

namespace autotune::tuner {
namespace {

struct Finalist {
  Point point;
  Candidate candidate;
  Trial trial;
  std::vector<double> times;
  bool racing = true;  ///< False for a default configuration that runs only for comparison.
};

Finalist make_finalist(const Run& run, const Point& point) {
  const Trial& trial = run.ledger.trials().at(point);
  return {point, {trial.config, run.builder.build_now(run.program.recipe(run.binding, trial.config))}, trial};
}

std::vector<Finalist> pick_finalists(const Run& run) {
  const std::vector<Point> ranking = run.ledger.ranking();
  const auto time_of = [&](const Point& point) { return *run.ledger.trials().at(point).time_ms; };
  std::vector<Finalist> finalists;
  for (std::size_t rank = 0;
       rank < ranking.size() && is_finalist(rank, time_of(ranking[rank]), time_of(ranking[0])); ++rank)
    finalists.push_back(make_finalist(run, ranking[rank]));
  return finalists;
}

/// A configuration that a constraint or a limit keeps from a size is never launched there, so it is not
/// wrong.
void verify_at(const Run& run, const Binding& binding, Alignment alignment,
               std::vector<Finalist>& finalists) {
  const std::string where = circumstances(binding, alignment);
  auto judge = run.judge.at(binding, alignment);
  if (!judge)
    fail_input(
        "{}: verify.problems: {} cannot run{}, so nothing can be checked there; name a verify.reference",
        binding.spec().origin, run.judge.reference_name(), where);
  for (Finalist& finalist : finalists) {
    if (!finalist.trial.ok() || binding.broken_constraint(finalist.trial.config) != nullptr) continue;
    Trial there{{}, finalist.trial.config};
    judge->time(finalist.candidate, 1, there);
    if (!there.ok() && there.status != Status::over_limit)
      finalist.trial.fail(there.status, fmt::format("{}: {}", trimmed(where), there.reason));
  }
}

void verify_other_sizes(const Run& run, std::vector<Finalist>& finalists) {
  const Spec& spec = run.binding.spec();
  for (const Sizes& sizes : spec.verify_sizes) {
    const Binding binding(spec, run.binding.device(), sizes);
    if (binding.work(finalists[0].trial.config) == Work::none) continue;
    if (sizes != run.binding.sizes()) verify_at(run, binding, Alignment::generous, finalists);
    if (spec.verify_misaligned) verify_at(run, binding, Alignment::least, finalists);
  }
  if (!spec.verify_sizes.empty()) run.judge.resume();
}

std::optional<double> best_time(const std::vector<Finalist>& finalists) {
  std::optional<double> best;
  for (const Finalist& finalist : finalists)
    if (finalist.racing && finalist.trial.ok())
      best = std::min(*finalist.trial.time_ms, best.value_or(HUGE_VAL));
  return best;
}

/// Rounds in which each finalist runs in turn, so that a drift of the clocks touches all alike.
void race(const Run& run, std::vector<Finalist>& finalists) {
  const auto start = Clock::now();
  std::vector<Finalist*> field;
  for (Finalist& finalist : finalists)
    if (finalist.trial.ok()) field.push_back(&finalist);
  for (int rounds = 1; !field.empty(); ++rounds) {
    for (Finalist* finalist : field) {
      const auto times =
          run.judge.time(finalist->candidate, launches_a_round(*finalist->trial.time_ms), finalist->trial);
      finalist->times.insert(finalist->times.end(), times.begin(), times.end());
      if (finalist->trial.ok()) finalist->trial.time_ms = typical_time(finalist->times);
    }
    const std::optional<double> best = best_time(finalists);
    std::erase_if(field, [&](const Finalist* finalist) {
      return !finalist->trial.ok() || !finalist->racing || !stays_in(*finalist->trial.time_ms, *best, rounds);
    });
    if (finals_over(rounds, 1e3 * seconds_since(start), field.size())) break;
    std::reverse(field.begin(), field.end());
  }
}

/// The race, in one turn on the GPU, between two looks at what else could explain its times.
Verdict watched_race(const Run& run, std::vector<Finalist>& finalists) {
  Gpu& gpu = run.judge.gpu();
  const Turns::Turn turn = gpu.take_turn();
  Verdict verdict;
  const auto look = [&] {
    run.judge.watch_load();
    for (std::string& reason : gpu.throttling()) verdict.throttling.insert(std::move(reason));
  };
  look();
  race(run, finalists);
  look();
  verdict.under_load = run.judge.under_load();
  return verdict;
}

}  // namespace

Verdict hold_finals(const Run& run) {
  // If every finalist fails, the next fastest get their turn.
  for (std::vector<Finalist> finalists; !(finalists = pick_finalists(run)).empty();) {
    run.options.progress(
        {run.ledger.trials().size(), run.ledger.trials().size(), best_time(finalists), true});
    verify_other_sizes(run, finalists);
    const Point baseline = run.space.default_point();
    const auto is_baseline = [&](const Finalist& finalist) { return finalist.point == baseline; };
    if (run.ledger.trials().at(baseline).ok() &&
        std::none_of(finalists.begin(), finalists.end(), is_baseline)) {
      finalists.push_back(make_finalist(run, baseline));
      finalists.back().racing = false;
    }

    Verdict verdict = watched_race(run, finalists);
    const std::optional<double> best = best_time(finalists);
    for (const Finalist& finalist : finalists) {
      run.ledger.record(finalist.point, finalist.trial);
      if (finalist.racing && finalist.trial.ok() && is_tie(*finalist.trial.time_ms, *best))
        verdict.winner = std::min(finalist.point, verdict.winner.value_or(finalist.point));
    }
    if (verdict.winner) return verdict;
  }
  return {};
}

}  // namespace autotune::tuner
