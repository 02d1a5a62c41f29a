#include "tuner/measure/conclusion.hpp"

#include <algorithm>
#include <ctime>

#include "tuner/spec/json_values.hpp"

namespace autotune::tuner {
namespace {

/// Empty if most configurations agree with the one that served as the reference. One that failed on its own,
/// as by writing outside its buffers, says nothing about the reference, and has no vote.
std::optional<std::string> doubt_of_reference(const TuneResult& result) {
  std::size_t agree = 0, differ = 0;
  for (const Trial& trial : result.trials) {
    agree += trial.ok() ? 1 : 0;
    differ += trial.disagreed() && trial.config != result.baseline->config ? 1 : 0;
  }
  if (differ < agree) return std::nullopt;
  return fmt::format(
      "{} of {} configurations disagree with the reference, {}, which may be the wrong one itself; name a "
      "plain kernel in verify.reference. If each block writes its own part of a sum, give that buffer access "
      "= "
      "\"partial_sums\"",
      differ, agree + differ, result.reference);
}

void store_winner(const Run& run, cache::Coverage coverage, TuneResult& result) {
  const Spec& spec = run.program.spec();
  const jit::Recipe recipe = run.program.recipe(run.binding, result.best->config);
  result.record = cache::WinnerRecord{.key = run.program.tuning_key(run.binding),
                                      .name = spec.name,
                                      .config = json_text(config_json(spec, result.best->config)),
                                      .time_ms = *result.best->time_ms,
                                      .default_config = json_text(config_json(spec, result.baseline->config)),
                                      .default_ms = result.baseline->time_ms,
                                      .reference = result.reference,
                                      .compiler = run.builder.pool().key(recipe).compiler,
                                      .trials = std::ssize(result.trials),
                                      .seconds = seconds_since(run.start),
                                      .coverage = coverage,
                                      .under_load = result.under_load,
                                      .throttled = result.throttled,
                                      .created = std::time(nullptr),
                                      .size_class = run.program.class_key(run.binding.sizes())};
  run.store.favour(recipe.digest());
  run.store.put_winner(*result.record);
}

}  // namespace

void conclude(const Run& run, const Verdict& verdict, cache::Coverage coverage, const Warn& warn,
              TuneResult& result) {
  const Spec& spec = run.program.spec();
  for (const auto& entry : run.ledger.trials()) result.trials.push_back(entry.second);
  std::stable_sort(result.trials.begin(), result.trials.end(),
                   [](const Trial& a, const Trial& b) { return a.at_seconds < b.at_seconds; });
  result.configurations = run.space.size();
  result.compiled = run.builder.compiled();
  result.reference = run.judge.reference_name();
  result.under_load = verdict.under_load;
  result.throttled = !verdict.throttling.empty();
  if (result.throttled) warn(throttled_warning(spec, verdict.throttling));
  if (!verdict.winner) {
    result.failure = explain_failure(spec, result.trials, run.binding.device(), run.builder.pool().toolkit());
    return;
  }

  // The default configuration is the author's word for what is right. A stand-in for it needs a majority.
  const std::optional<Config> reference = run.judge.self_reference();
  if (const auto doubt = reference ? doubt_of_reference(result) : std::nullopt) {
    if (*reference != result.baseline->config) {
      result.failure =
          fmt::format("the default configuration failed ({}), and {}", result.baseline->reason, *doubt);
      return run.store.clear_trials(run.program.tuning_key(run.binding));
    }
    warn(*doubt);
  }
  result.best = run.ledger.trials().at(*verdict.winner);
  store_winner(run, coverage, result);
}

std::string throttled_warning(const Spec& spec, const std::set<std::string>& reasons) {
  return fmt::format(
      "{}: the GPU was throttled{} while the finalists were timed; check its cooling and power, and tune "
      "again with --force",
      spec.name, reasons.empty() ? "" : fmt::format(" ({})", fmt::join(reasons, ", ")));
}

}  // namespace autotune::tuner
