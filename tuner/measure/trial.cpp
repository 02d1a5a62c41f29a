#include "tuner/measure/trial.hpp"

#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {

void Trial::note(const jit::Binary& binary) {
  using Outcome = jit::Binary::Outcome;
  registers = std::max(registers, binary.resources.registers);
  shared_bytes = std::max(shared_bytes, binary.resources.shared_bytes);
  spill_bytes = std::max(spill_bytes, binary.resources.spill_bytes);
  if (binary.compile_ms >= compile_ms) compiler = binary.compiler();
  compile_ms = std::max(compile_ms, binary.compile_ms);
  if (binary.ok() || !ok()) return;
  accident = binary.outcome == Outcome::interrupted;
  fail(binary.outcome == Outcome::over_limit ? Status::over_limit
       : binary.outcome == Outcome::timeout  ? Status::compile_timeout
                                             : Status::compile_error,
       shortened(binary.log, 4000));
}

jit::Geometry Trial::apply_limits(const Binding& binding, const Step& step, const jit::Resources& resources) {
  if (!ok()) return {};
  const Binding::Fit fit = binding.fit(step, config, resources);
  occupancy = fit.occupancy;
  if (fit.violation) fail(Status::over_limit, violation_in(binding.spec(), step, *fit.violation));
  return fit.geometry;
}

void Trial::apply_limits(const Binding& binding, const Steps& steps) {
  if (steps.empty()) fail(Status::over_limit, kNoStep);
  for (const Step* step : steps) apply_limits(binding, *step, {});
}

std::string violation_in(const Spec& spec, const Step& step, const std::string& violation) {
  return spec.steps.size() > 1 ? fmt::format("{}: {}", step.kernel, violation) : violation;
}

cache::TrialRecord to_record(const Spec& spec, const Trial& trial) {
  return {static_cast<const cache::TrialFacts&>(trial), config_key(spec, trial.config),
          std::string(name_of(trial.status)), trial.data};
}

std::vector<Trial> from_records(const Spec& spec, const std::vector<cache::TrialRecord>& records) {
  std::vector<Trial> trials;
  for (const cache::TrialRecord& record : records) {
    const auto status = position_in<Status>(kStatusNames, record.status);
    auto config = parse_config(spec, record.config);
    if (config && status && (status == Status::ok) == record.time_ms.has_value())
      trials.push_back(
          {static_cast<const cache::TrialFacts&>(record), std::move(*config), *status, false, record.data});
  }
  return trials;
}

std::vector<Trial> standings_of(const Objective& objective, const std::vector<Trial>& trials) {
  const auto facts = mapped(trials, [](const Trial& trial) -> const cache::TrialFacts* { return &trial; });
  return mapped(objective.standings(facts), [&](std::size_t index) { return trials[index]; });
}

bool is_too_inexact(const Objective& objective, const std::vector<Trial>& trials, const Config& config) {
  const auto is_it = [&](const Trial& trial) { return trial.config == config && trial.ok() && trial.error; };
  return objective.limits_error() && std::ranges::any_of(trials, is_it) &&
         std::ranges::none_of(standings_of(objective, trials), is_it);
}

std::array<std::size_t, kStatusNames.size()> count_statuses(const std::vector<Trial>& trials) {
  std::array<std::size_t, kStatusNames.size()> counts{};
  for (const Trial& trial : trials) ++counts[static_cast<std::size_t>(trial.status)];
  return counts;
}

void throw_naming(const Spec& spec, const Error& error) {
  if (error.kind() != Error::Kind::input || std::string_view(error.what()).starts_with(spec.origin))
    throw error;
  fail_input("{}: {}", spec.origin, error.what());
}

std::string explain_failure(const Spec& spec, const std::vector<Trial>& trials, const jit::Device& device,
                            const jit::Toolkit& toolkit) {
  std::vector<std::string> counts;
  const auto by_status = count_statuses(trials);
  for (std::size_t status = 0; status < by_status.size(); ++status)
    if (by_status[status] > 0)
      counts.push_back(fmt::format("{} {}", by_status[status], kStatusNames[status]));
  std::string text = fmt::format("no configuration of {} worked on {} with {}: {}.", spec.name,
                                 device.describe(), toolkit.describe(), fmt::join(counts, ", "));
  std::set<Status> shown;
  for (const Trial& trial : trials)
    if (shown.insert(trial.status).second)
      text += fmt::format("\nThe first {}, {}:\n{}", name_of(trial.status), config_text(spec, trial.config),
                          trial.reason);
  return text;
}

}  // namespace autotune::tuner
