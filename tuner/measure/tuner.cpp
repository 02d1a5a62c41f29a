#include "tuner/measure/tuner.hpp"

#include <algorithm>

#include "tuner/measure/amounts.hpp"
#include "tuner/measure/conclusion.hpp"
#include "tuner/measure/recheck.hpp"
#include "tuner/results/priors.hpp"
#include "tuner/spec/json_values.hpp"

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

/// What the spec describes, or a copy of a caller's arguments with the spec's textures.
Workload complete_workload(const Binding& binding, std::optional<Workload> copy) {
  if (copy) {
    add_textures(binding, *copy);
    return std::move(*copy);
  }
  check_amounts(binding, true);
  return make_workload(binding);
}

void require_output(const Spec& spec) {
  if (std::none_of(spec.arguments.begin(), spec.arguments.end(),
                   [](const Argument& argument) { return argument.is_output(); }))
    fail_input(
        "{}: args: no buffer is an output, so no result could be checked; mark one with access = \"out\" or "
        "\"inout\"",
        spec.origin);
}

}  // namespace

Tuner::Tuner(const OpenDevice& choice, Warn warn, std::stop_token stop)
    : environment_(choice.environment),
      warn_(std::move(warn)),
      stop_(std::move(stop)),
      store_(environment_, warn_),
      gpu_(choice, stop_) {}

TuneResult Tuner::tune(const Program& program, const Sizes& sizes, const TuneOptions& options,
                       std::optional<Workload> workload) {
  auto start = Clock::now();
  const Binding binding(program.spec(), device(), sizes);
  TuneResult result{.device = device(), .sizes = sizes};
  const auto needed = [&] { return options.force || !recall(program, binding, options, result); };
  const bool missed = work_of(binding) == Work::some && needed();
  cache::Claim claim = missed ? store_.claim(program.tuning_key(binding)) : cache::Claim();
  const auto before_turn = Clock::now();
  claim.take(stop_);
  start += Clock::now() - before_turn;  // Waiting for another process spends no budget.
  if (missed && needed()) {
    // Bad input must leave the cache as it was, and some of it shows only once a variant has run.
    store_.hold();
    try {
      measure(program, binding, complete_workload(binding, std::move(workload)), options, start, result);
    } catch (const Error& error) {
      error.kind() == Error::Kind::cancelled ? store_.release() : store_.discard();
      throw_naming(program.spec(), error);
    }
  }
  result.seconds = seconds_since(start);
  return result;
}

Tuner::Need Tuner::need(const Program& program, const Sizes& sizes, const TuneOptions& options) {
  const Binding binding(program.spec(), device(), sizes);
  TuneResult unused;
  if (work_of(binding) != Work::some || (!options.force && recall(program, binding, options, unused)))
    return Need::nothing;
  return earlier_finalists(store_, program, binding, Space(binding), options).empty() ? Need::search
                                                                                      : Need::recheck;
}

bool Tuner::recall(const Program& program, const Binding& binding, const TuneOptions& options,
                   TuneResult& result) {
  const Spec& spec = program.spec();
  const cache::TuningKey key = program.tuning_key(binding);
  const auto winner = store_.winner(key);
  if (!winner || !wide_enough(*winner, options) || (winner->under_load && options.replace_loaded))
    return false;
  const auto best = parse_config(spec, winner->config), baseline = parse_config(spec, winner->default_config);
  if (!best || !baseline) return false;

  std::vector<Trial> trials = from_records(spec, store_.trials(key));
  const auto trial_of = [&](const Config& config, std::optional<double> time_ms) {
    const auto stored = std::find_if(trials.begin(), trials.end(),
                                     [&](const Trial& trial) { return trial.config == config; });
    Trial trial = stored != trials.end() ? *stored : Trial{{}, config};
    trial.time_ms = time_ms;
    return trial;
  };
  if (!trial_of(*best, {}).ok()) return false;  // A later run found it wrong.
  result.best = trial_of(*best, winner->time_ms);
  result.baseline = trial_of(*baseline, winner->default_ms);
  result.trials = std::move(trials);
  result.cached = true;
  result.reference = winner->reference;
  result.under_load = winner->under_load;
  result.throttled = winner->throttled;
  if (result.throttled) warn_(throttled_warning(spec, {}));
  return true;
}

void Tuner::measure(const Program& program, const Binding& binding, Workload workload,
                    const TuneOptions& options, Clock::time_point start, TuneResult& result) {
  const Spec& spec = program.spec();
  require_output(spec);
  const Space space(binding);
  const Point baseline = space.default_point();
  const cache::TuningKey key = program.tuning_key(binding);
  Ledger ledger(spec, store_, key, start);
  const auto earlier = store_.winner(key);
  const std::vector<Point> finalists = earlier_finalists(store_, program, binding, space, options);
  store_.put_kernel(program.record());
  ledger.open(space, !options.force && !(earlier && (earlier->under_load || earlier->throttled)));
  result.resumed = ledger.trials().size();

  std::vector<Prior> priors;
  if (options.strategy == StrategyKind::automatic) {
    priors = file_priors(options.priors, space, warn_);
    for (Prior& prior : cached_priors(store_, key, binding, space)) priors.push_back(std::move(prior));
  }
  result.priors = priors.size();

  Builder builder(store_, environment_, device(), options.compile, stop_);
  std::optional<Judge> judge(std::in_place, gpu_, binding, options.launch_timeout, warn_);
  const auto run = [&] {
    return Run{program, binding, space, options, start, stop_, store_, ledger, builder, *judge};
  };
  auto coverage = cache::Coverage::converged;
  Verdict verdict = finalists.empty() ? Verdict() : recheck(run(), finalists, workload);
  result.confirmed = verdict.winner.has_value();
  if (!result.confirmed) {
    judge.emplace(gpu_, binding, options.launch_timeout, warn_);  // Without the recheck's reference.
    const auto strategy =
        make_strategy(space, {options.strategy, options.seed, builder.pool().jobs(),
                              options.budget.limited() && !options.warming, std::move(priors)});
    coverage = search(run(), *strategy, std::move(workload));
    store_.release();
    verdict = hold_finals(run());
  }
  result.baseline = ledger.trials().at(baseline);
  conclude(run(), verdict, coverage, warn_, result);
}

void check_without_device(const Spec& spec, const Sizes& sizes) {
  const Binding binding(spec, jit::absent_device("sm_90"), sizes);
  const bool none_empty = std::find(sizes.begin(), sizes.end(), 0) == sizes.end();
  if (none_empty) check_amounts(binding, false);
  const auto on_device = [&](const Expression& expression) { return reads_device(spec, expression); };
  if (std::any_of(spec.constraints.begin(), spec.constraints.end(), on_device) ||
      std::any_of(spec.parameters.begin(), spec.parameters.end(),
                  [&](const Parameter& parameter) { return on_device(parameter.values); }))
    return;
  if (work_of(binding) == Work::some) static_cast<void>(Space(binding).default_point());
}

}  // namespace autotune::tuner
