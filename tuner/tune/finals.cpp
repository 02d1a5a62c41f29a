#include <algorithm>

#include "tuner/check/cover.hpp"
#include "tuner/measure/race.hpp"
#include "tuner/measure/rules.hpp"
#include "tuner/tune/pipeline.hpp"

namespace autotune::tuner {
namespace {

constexpr double kFarBehind = 0.3;

struct Finalist {
  Point point;
  Candidate candidate;
  Trial trial;
  std::vector<double> times;
  bool racing = true;        ///< False for a default configuration that runs only for comparison.
  std::vector<Point> twins;  ///< They have its fingerprint, so it runs for them too.
};

Finalist make_finalist(const Run& run, const Point& point) {
  const Trial& trial = run.trials.by_point().at(point);
  return {point, run.candidate(trial.config), trial};
}

/// A field's members all have a place, unless they are far behind. Energy has been measured already, so under
/// that meter the leader is only checked.
bool has_a_place(const Run& run, std::size_t rank, double time, double best) {
  constexpr double kJitterMs = 0.002;
  if (!run.options.field.empty())
    return time <= (1 + kFarBehind + run.program.spec().objective.loss.value_or(0)) * best + kJitterMs;
  return run.program.spec().objective.measures_energy() ? rank == 0 : is_finalist(rank, time, best);
}

std::vector<Finalist> pick_finalists(const Run& run) {
  std::vector<Point> ranking = run.trials.standings();
  if (const std::vector<Config>& field = run.options.field; !field.empty())
    std::erase_if(ranking, [&](const Point& point) { return !contains(field, run.space.config(point)); });
  const auto time_of = [&](const Point& point) { return *run.trials.by_point().at(point).time_ms; };
  std::vector<Finalist> finalists;
  std::map<std::string, std::size_t> by_fingerprint;
  for (const Point& point : ranking) {
    const bool has_place = has_a_place(run, finalists.size(), time_of(point), time_of(ranking[0]));
    if (!has_place && time_of(point) != finalists.back().trial.time_ms) break;
    Finalist finalist = make_finalist(run, point);
    const std::string print = fingerprint(run.binding, finalist.candidate);
    if (const auto first = by_fingerprint.find(print); first != by_fingerprint.end()) {
      finalists[first->second].twins.push_back(point);
    } else if (has_place) {
      if (!print.empty()) by_fingerprint.emplace(print, finalists.size());
      finalists.push_back(std::move(finalist));
    }
  }
  return finalists;
}

std::shared_ptr<Checker> make_checker(const Run& run) {
  std::vector<Config> stand_ins;
  const std::vector<Point> ranking = run.trials.ranking();
  if (!run.trials.by_point().at(run.space.default_point()).ok()) {
    const Config& first = run.judge.reference().value().config;
    if (const auto point = run.space.find(first); point && run.trials.by_point().at(*point).ok())
      stand_ins.push_back(first);
    for (auto point = ranking.rbegin(); point != ranking.rend() && stand_ins.size() < 2; ++point)
      if (Config config = run.space.config(*point); config != first) stand_ins.push_back(std::move(config));
  }
  return std::make_shared<Checker>(
      Checker::Tools{run.program, run.judge.gpu(), run.builder, run.logbook, run.options.launch_timeout},
      Subject{run.binding.sizes(), run.judge.stage().workload, run.trials.data()}, std::move(stand_ins));
}

void check_own(Checker& checker, Trial& trial) {
  if (checker.is_the_reference(trial.config)) return;
  if (const Attempt found = checker.check_own(trial.config); found.failed()) found.check.blame(trial);
}

/// The winner and its first fallback are most likely among the first few, and the default is probed too.
void start_builds_for_probes(const Run& run, Checker& checker, const std::vector<Finalist>& finalists) {
  if (run.program.spec().constraints_complete) return;
  const std::size_t count =
      std::min(finalists.size(), std::max<std::size_t>(run.builder.pool().jobs() / 4, 1));
  for (std::size_t i = 0; i < count; ++i) checker.start_builds(finalists[i].trial.config);
  checker.start_builds(run.space.config(run.space.default_point()));
}

/// Leaves out of the race what an earlier run has found wrong, what fails at the spec's other sizes, and
/// after a `blind` search what fails on other data.
void screen(Checker& checker, bool blind, std::vector<Finalist>& finalists) {
  std::vector<Config> configs;
  std::vector<Trial*> trials;
  for (Finalist& finalist : finalists) {
    if (const Check* failure = known_failure(checker, finalist.trial.config)) failure->blame(finalist.trial);
    if (blind && finalist.trial.ok()) check_own(checker, finalist.trial);
    if (!finalist.trial.ok()) continue;
    configs.push_back(finalist.trial.config);
    trials.push_back(&finalist.trial);
  }
  const auto failures = checker.check_listed(configs);
  for (std::size_t i = 0; i < failures.size(); ++i)
    if (failures[i]) failures[i]->blame(*trials[i]);
}

/// Any member of a field may be chosen for many problems, so the twins and those far behind are screened too.
void screen_rest_of_field(const Run& run, Checker& checker, bool blind,
                          const std::vector<Finalist>& finalists) {
  std::set<Point> seen;
  for (const Finalist& finalist : finalists) seen.insert(finalist.point);
  std::vector<Finalist> rest;
  for (const Config& config : run.options.field) {
    const auto point = run.space.find(config);
    if (!point || !seen.insert(*point).second) continue;
    const auto trial = run.trials.by_point().find(*point);
    if (trial == run.trials.by_point().end() || !trial->second.ok()) continue;
    if (const Guard guard = run.logbook.guard(config);
        blind || guard.has_failure() || !has_listed_checks(run.program.spec(), guard))
      rest.push_back({*point, {}, trial->second});
  }
  screen(checker, blind, rest);
  for (const Finalist& one : rest)
    if (!one.trial.ok()) run.trials.record(one.point, one.trial);
}

/// Twins are alike only at the problem itself. So one whose finalist has failed elsewhere must get its own
/// turn.
bool has_stranded_twin(const std::vector<Finalist>& finalists) {
  return std::ranges::any_of(finalists,
                             [](const Finalist& one) { return !one.trial.ok() && !one.twins.empty(); });
}

/// With `at_own_problem`, a finalist's failure is that of its twins too, and in a field so is its time.
void record(const Run& run, const std::vector<Finalist>& finalists, bool at_own_problem) {
  for (const Finalist& finalist : finalists) {
    run.trials.record(finalist.point, finalist.trial);
    if ((finalist.trial.ok() && run.options.field.empty()) || !at_own_problem) continue;
    for (const Point& twin : finalist.twins) {
      Trial trial = finalist.trial;
      trial.config = run.space.config(twin);
      trial.launches = 0;
      trial.compile_ms = run.trials.by_point().at(twin).compile_ms;
      run.trials.record(twin, std::move(trial));
    }
  }
}

std::optional<double> best_time(const std::vector<Finalist>& finalists) {
  std::optional<double> best;
  for (const Finalist& finalist : finalists)
    if (finalist.racing && finalist.trial.ok())
      best = std::min(*finalist.trial.time_ms, best.value_or(HUGE_VAL));
  return best;
}

std::optional<double> launch_again(const Run& run, Finalist& finalist, int launches) {
  const std::vector<double> times = run.judge.time(finalist.candidate, launches, finalist.trial);
  append(finalist.times, run.options.field.empty() ? times : means_of_pairs(times));
  if (!finalist.trial.ok()) return std::nullopt;
  finalist.trial.uncertainty_ms = uncertainty_of(finalist.times);
  return finalist.trial.time_ms = run.judge.time_from(finalist.times);
}

/// A race finds the best. Of a field all times are wanted, so each member runs until its time is sure, or is
/// surely too long to matter.
void time_field(const Run& run, std::vector<Finalist>& finalists) {
  const Objective& objective = run.program.spec().objective;
  const double reach = 1 + objective.loss.value_or(kFarBehind);
  const auto start = Clock::now();
  std::vector<Finalist*> open = mapped(finalists, [](Finalist& finalist) { return &finalist; });
  std::erase_if(open, [](const Finalist* one) { return !one->trial.ok(); });
  for (int rounds = 1; !open.empty() && !field_over(rounds, 1e3 * seconds_since(start)); ++rounds) {
    for (Finalist* one : open)
      launch_again(run, *one, objective.repeats() ? 2 : launches_in_a_field(*one->trial.time_ms, rounds));
    const double limit = reach * best_time(finalists).value_or(0);
    std::erase_if(open, [&](const Finalist* one) {
      const Trial& trial = one->trial;
      return !trial.ok() || !one->racing || is_settled(*trial.time_ms, trial.uncertainty_ms, limit, rounds);
    });
    std::ranges::reverse(open);
  }
}

void race(const Run& run, std::vector<Finalist>& finalists) {
  if (!run.options.field.empty()) return time_field(run, finalists);
  tuner::race(
      mapped(finalists,
             [](const Finalist& one) {
               return Runner{one.trial.time_ms, one.racing};
             }),
      [&](std::size_t index, int launches) { return launch_again(run, finalists[index], launches); },
      [start = Clock::now()] { return 1e3 * seconds_since(start); });
}

/// The fastest, with ties going to the first in the space; null if none is right.
Finalist* leader(std::vector<Finalist>& finalists) {
  const std::optional<double> best = best_time(finalists);
  Finalist* found = nullptr;
  for (Finalist& finalist : finalists)
    if (finalist.racing && finalist.trial.ok() && is_tie(*finalist.trial.time_ms, *best) &&
        (found == nullptr || finalist.point < found->point))
      found = &finalist;
  return found;
}

/// Repeats a race that was run under load until the leader stays the same, and a few times at most.
void race_until_steady(const Run& run, std::vector<Finalist>& finalists) {
  constexpr int kMostRepeats = 4;
  const Finalist* earlier = nullptr;
  for (int repeats = 0; repeats < kMostRepeats && leader(finalists) != earlier; ++repeats) {
    earlier = leader(finalists);
    race(run, finalists);
  }
}

/// The race, in one turn on the GPU, between two looks at what else could explain its times.
FinalsOutcome watched_race(const Run& run, std::vector<Finalist>& finalists) {
  Gpu& gpu = run.judge.gpu();
  const Turns::Turn turn = gpu.take_turn();
  run.judge.resume();
  FinalsOutcome finals;
  const auto look = [&] {
    run.judge.watch_load();
    for (std::string& reason : gpu.throttling()) finals.throttling.insert(std::move(reason));
  };
  look();
  race(run, finalists);
  look();
  finals.under_load = run.judge.under_load();
  if (finals.under_load && run.options.beside_application) race_until_steady(run, finalists);
  return finals;
}

}  // namespace

FinalsOutcome hold_finals(const Run& run) {
  if (run.trials.ranking().empty()) return {};
  if (run.program.spec().objective.measures_energy()) measure_energy(run);
  if (run.trials.standings().empty()) return {};
  const std::shared_ptr<Checker> checker = make_checker(run);
  const std::string blindness = blindness_of(run.judge.reference_outputs(), run.judge.stage().workload);
  // If every finalist fails, the next fastest get their turn.
  for (std::vector<Finalist> finalists; !(finalists = pick_finalists(run)).empty();) {
    run.options.progress(
        {run.trials.by_point().size(), run.trials.by_point().size(), best_time(finalists), true});
    start_builds_for_probes(run, *checker, finalists);
    screen(*checker, !blindness.empty(), finalists);
    if (has_stranded_twin(finalists)) {
      record(run, finalists, false);
      continue;
    }
    const Point baseline = run.space.default_point();
    const auto is_baseline = [&](const Finalist& finalist) { return finalist.point == baseline; };
    const bool has_runner = best_time(finalists).has_value();
    if (has_runner && run.trials.by_point().at(baseline).ok() &&
        std::ranges::none_of(finalists, is_baseline)) {
      finalists.push_back(make_finalist(run, baseline));
      finalists.back().racing = false;
    }

    FinalsOutcome finals = has_runner ? watched_race(run, finalists) : FinalsOutcome();
    // More launches may have shown a larger error.
    for (Finalist& finalist : finalists)
      finalist.racing &= !run.program.spec().objective.excludes(finalist.trial);
    while (Finalist* first = finals.winner ? nullptr : leader(finalists)) {
      if (!run.program.spec().constraints_complete || checker->subject().real())
        check_own(*checker, first->trial);
      if (first->trial.ok()) finals.winner = first->point;
    }
    record(run, finalists, true);
    finals.checker = checker;
    finals.blindness = blindness;
    if (!finals.winner) continue;
    screen_rest_of_field(run, *checker, !blindness.empty(), finalists);
    return finals;
  }
  return {};
}

}  // namespace autotune::tuner
