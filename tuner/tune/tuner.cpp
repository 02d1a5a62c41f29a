#include "tuner/tune/tuner.hpp"

#include <algorithm>

#include "tuner/measure/check_values.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/problem/roofline.hpp"
#include "tuner/results/priors.hpp"
#include "tuner/tune/conclusion.hpp"
#include "tuner/tune/recheck.hpp"
#include "tuner/tune/search_setup.hpp"

namespace autotune::tuner {
namespace {

bool wide_enough(const cache::WinnerRecord& winner, const TuneOptions& options) {
  if (options.warming) return winner.coverage != cache::Coverage::budget && !winner.throttled;
  if (winner.coverage == cache::Coverage::whole) return true;
  if (options.strategy == StrategyKind::automatic &&
      (winner.coverage == cache::Coverage::converged || !options.budget.limited()))
    return true;
  if (options.budget.trials) return static_cast<std::size_t>(winner.trials) >= *options.budget.trials;
  return options.budget.time && winner.seconds >= options.budget.time->count();
}

/// Whether a search has passed it at these sizes, and nothing has vetoed it there since.
bool still_stands(const Guard& guard, const Sizes& sizes) {
  return std::ranges::any_of(guard.checks(), [&](const Check& check) {
    return check.passed() && check.at.sizes == sizes && guard.judge(check.at.view()) == Evidence::covered;
  });
}

std::vector<Point> points_of(const Space& space, const std::vector<Config>& configs) {
  std::vector<Point> points;
  for (const Config& config : configs)
    if (auto point = space.find(config); point && !contains(points, *point))
      points.push_back(std::move(*point));
  return points;
}

void require_output(const Spec& spec) {
  if (std::ranges::none_of(spec.arguments, &Argument::is_output))
    fail_input(
        "{}: args: no buffer is an output, so no result could be checked; mark one with access = \"out\", "
        "\"inout\" or \"partial_sums\"",
        spec.origin);
  if (spec.objective.versus == Metric::error && (spec.callback.judges || !spec.compares_an_output()))
    fail_input("{}: the objective {} needs an error, and none is measured {}", spec.origin,
               spec.objective.text(),
               spec.callback.judges ? "under a judge; give a reference in its place"
                                    : "where no output is compared");
}

}  // namespace

std::string data_name(const Spec& spec, const std::optional<Workload>& copy) {
  return copy ? real_data_name(*copy) : file_data_name(spec);
}

Subject make_subject(const Binding& binding, std::optional<Workload> copy, std::string data) {
  const Spec& spec = binding.spec();
  if (!copy && spec.needs_real_arguments() && (spec.callback || binding.sizes() != spec.default_sizes))
    fail_input("{}: {}, so it needs real arguments. Launch it in the tune mode, or call tune_on", spec.origin,
               spec.callback ? fmt::format("it has the application's {}", spec.callback.role())
                             : "the lengths of its buffers do not follow from its sizes");
  if (copy)
    add_objects(binding, *copy);
  else
    check_values(binding, true);
  return {binding.sizes(), copy ? std::move(*copy) : make_workload(binding), std::move(data)};
}

Tuner::Tuner(const OpenDevice& choice, Warn warn, std::stop_token stop, Trace trace)
    : environment_(choice.environment),
      warn_(std::move(warn)),
      stop_(std::move(stop)),
      trace_(std::move(trace)),
      store_(environment_, warn_),
      gpu_(choice, stop_, trace_) {}

TuneResult Tuner::tune_alone(const Program& program, const Sizes& sizes, const TuneOptions& options,
                             std::optional<Workload> workload) {
  auto start = Clock::now();
  const Binding binding(program.spec(), device(), sizes);
  TuneResult result;
  result.device = device();
  result.sizes = sizes;
  if (work_of(binding) != Work::some) return result;
  const std::string data = data_name(program.spec(), workload);
  const auto needed = [&] {
    return options.force || !options.field.empty() || !recall(program, binding, data, options, result);
  };
  bool missed = needed();
  if (!missed &&
      !has_listed_checks(program.spec(), History(program, store_).guard(result.best->config, device()))) {
    verify(program, {.sizes = sizes, .workload = workload, .sanitize = false}, options);
    missed = needed();
  }
  // Under its new digest, a winner of format 1 outlives a comment too.
  if (!missed) store_.kernels().adopt_former_rows(program.record());
  cache::Claim claim = missed ? store_.winners().claim(program.tuning_key(binding)) : cache::Claim();
  const auto before_turn = Clock::now();
  claim.take(stop_);
  start += Clock::now() - before_turn;  // Waiting for another process spends no budget.
  if (missed && needed()) {
    // Bad input must leave the cache as it was, and some of it shows only once a variant has run.
    cache::Transaction transaction(store_);
    try {
      measure(program, make_subject(binding, std::move(workload), data), options, start, transaction, result);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::cancelled) transaction.commit();
      throw_naming(program.spec(), error);
    }
  }
  result.seconds = seconds_since(start);
  return result;
}

Tuner::Need Tuner::need_alone(const Program& program, const Sizes& sizes, const TuneOptions& options,
                              const std::optional<Workload>& workload) {
  const Binding binding(program.spec(), device(), sizes);
  TuneResult unused;
  if (work_of(binding) != Work::some ||
      (!options.force && recall(program, binding, data_name(program.spec(), workload), options, unused)))
    return Need::nothing;
  History history(program, store_);
  return earlier_finalists(history, binding, Space(binding), options).empty() ? Need::search : Need::recheck;
}

void Tuner::renew(const Program& program, const Sizes& sizes) {
  const Binding binding(program.spec(), device(), sizes);
  auto winner = History(program, store_).winner(program.tuning_key(binding));
  const cache::Roofline roofline = roofline_of(binding);
  if (winner && (std::exchange(winner->roofline, roofline) != roofline ||
                 store_.kernels().named(program.spec().name).size() > 1))
    store_.winners().renew(*winner);
}

void Tuner::warn_of_mps() {
  if (device().mps && !std::exchange(warned_of_mps_, true))
    warn_(
        "the GPU is shared through MPS. A variant that faults there ends every process that shares it, "
        "and their work cannot be seen, so all times are marked as under load");
}

bool Tuner::recall(const Program& program, const Binding& binding, const std::string& data,
                   const TuneOptions& options, TuneResult& result) {
  const Spec& spec = program.spec();
  const cache::TuningKey key = program.tuning_key(binding);
  History history(program, store_);
  const auto winner = history.winner(key);
  const auto refuse = [&](std::string_view why) {
    store_.log()("{} at {} needs tuning, since {}", spec.name, key.problem, why);
    return false;
  };
  if (!winner) return refuse("the cache has no winner for it on this GPU and driver");
  if (!stands_for(*winner, data)) return refuse("its winner was tuned on other data");
  if (spec.objective.has_other_shapes(*winner)) return refuse("its winner was chosen for other problems");
  if (!wide_enough(*winner, options)) return refuse("its winner came from a narrower search");
  if (winner->under_load && options.replace_loaded) return refuse("its winner was timed under load");
  const auto best = parse_config(spec, winner->config), baseline = parse_config(spec, winner->default_config);
  if (!best || !baseline) return refuse("its winner does not fit the spec");
  const Guard guard = history.guard(*best, device());
  if (*best == *baseline ? guard.has_failure() && !still_stands(guard, binding.sizes())
                         : !still_stands(guard, binding.sizes()))
    return refuse("no passed check covers its winner");

  std::vector<Trial> trials = history.trials(key);
  std::erase_if(trials, [&](const Trial& trial) { return !binding.allows(trial.config); });
  const auto trial_of = [&](const Config& config, std::optional<double> time_ms) {
    const auto stored = std::ranges::find(trials, config, &Trial::config);
    Trial trial = stored != trials.end() ? *stored : Trial{{}, config};
    trial.time_ms = time_ms;
    return trial;
  };
  Trial won = trial_of(*best, winner->time_ms);
  if (!won.ok()) return refuse("a later run found its winner wrong");
  if (!won.energy_mj)
    std::tie(won.energy_mj, won.sustained_ms) = std::tie(winner->energy_mj, winner->sustained_ms);
  if (!spec.objective.score(won) || spec.objective.excludes(won))
    return refuse("a later run has replaced the measurement of its winner");
  const auto due = [&](const Trial& trial) {
    return trial.accident && (trial.data == data || options.warming);
  };
  if (std::ranges::any_of(trials, due)) return refuse("an accident kept a trial from being judged");
  store_.log()("chose {} ({}) at {}, since it is the stored winner", spec.name, config_text(spec, *best),
               key.problem);
  result.best = std::move(won);
  result.baseline = trial_of(*baseline, winner->default_ms);
  const Case described = described_case(binding);
  result.guards = {report_guard(binding, *best, guard, described)};
  for (const Config& fallback : history.fallbacks(*winner))
    result.guards.push_back(report_guard(binding, fallback, history.guard(fallback, device()), described));
  result.trials = std::move(trials);
  result.cached = true;
  result.loss = winner->loss;
  result.reference = winner->reference;
  result.under_load = winner->under_load;
  result.throttled = winner->throttled;
  if (result.throttled) warn_(throttled_warning(spec, {}));
  return true;
}

void Tuner::measure(const Program& program, Subject subject, const TuneOptions& options,
                    Clock::time_point start, cache::Transaction& transaction, TuneResult& result) {
  std::optional<Trace::Scope> stage(std::in_place, trace_, "run", "prepare");
  const Spec& spec = program.spec();
  require_output(spec);
  warn_of_mps();
  const Case own = case_of(spec, subject.sizes, subject.workload);
  const Binding binding = bind_case(spec, device(), own);
  const Space space(binding);
  const Point baseline = space.default_point();
  const cache::TuningKey key = program.tuning_key(binding);
  Logbook logbook(program, device(), store_);
  History& history = logbook.history();
  RunTrials trials(store_, logbook, key, own, subject.data, start);
  const auto earlier = history.winner(key);
  const std::vector<Point> finalists = earlier_finalists(history, binding, space, options);
  history.copy_trials_from_shared(key);
  store_.kernels().put(program.record());
  const bool starts_afresh = options.force || (earlier && (earlier->under_load || earlier->throttled));
  const OpenSearch searched = options.searched.value_or(OpenSearch{cache::Coverage::converged});
  trials.open(space, !options.field.empty() || !starts_afresh, searched.superseded);
  result = {};
  result.device = device();
  result.sizes = subject.sizes;
  result.resumed = trials.by_point().size();

  std::vector<Prior> priors;
  if (options.strategy == StrategyKind::automatic && options.field.empty()) {
    priors = file_priors(options.priors, space, warn_);
    for (Prior& prior : cached_priors(history, key, binding, space)) priors.push_back(std::move(prior));
  }
  result.priors = priors.size();

  Builder builder(store_, environment_, device(), options.compile, stop_);
  std::optional<Judge> judge(std::in_place, gpu_, binding, options.launch_timeout);
  const auto run = [&] {
    return Run{program,     binding, space,  options, start,  stop_, store_,
               transaction, logbook, trials, builder, *judge, trace_};
  };
  try {
    stage.emplace(trace_, "run", "search");
    auto coverage = searched.coverage;
    FinalsOutcome finals = finalists.empty() ? FinalsOutcome() : recheck(run(), finalists, subject.workload);
    result.confirmed = finals.winner.has_value();
    if (!options.field.empty()) {
      finals = time_only(run(), points_of(space, options.field), std::move(subject.workload));
    } else if (!result.confirmed) {
      judge.emplace(gpu_, binding, options.launch_timeout);  // Without the recheck's reference.
      const auto strategy = make_strategy(
          space, {.kind = options.strategy,
                  .seed = options.seed,
                  .width = builder.pool().jobs(),
                  .budgeted = options.budget.limited() && !options.warming,
                  .priors = std::move(priors),
                  .trials = options.budget.trials,
                  .launch_of = [&](const Point& point) { return launch_facts(binding, space.config(point)); },
                  .floor_ms = memory_floor_ms(binding, subject.workload)});
      coverage = search(run(), *strategy, std::move(subject.workload));
      transaction.commit();
      store_.flush();
      if (options.search_only && !trials.standings().empty()) return conclude_search(run(), coverage, result);
      stage.emplace(trace_, "run", "finals");
      finals = hold_finals(run());
    }
    result.baseline = trials.by_point().at(baseline);
    stage.emplace(trace_, "run", "probes");
    conclude(run(), finals, coverage, warn_, result);
    stage.emplace(trace_, "run", "store");
  } catch (const UnsteadyReference& error) {
    builder.abandon();
    transaction.commit();
    trials.forget();
    result.failure = error.what();
  }
}

void check_without_device(const Spec& spec, const Sizes& sizes) {
  const Binding binding(spec, jit::absent_device("sm_90"), sizes);
  const bool none_empty = !contains(sizes, 0);
  if (none_empty) check_values(binding, false);
  const auto on_device = [&](const Expression& expression) { return reads_device(spec, expression); };
  if (std::ranges::any_of(spec.constraints, on_device) ||
      std::ranges::any_of(spec.parameters, on_device, &Parameter::values))
    return;
  if (work_of(binding) == Work::some) static_cast<void>(Space(binding).default_point());
}

}  // namespace autotune::tuner
