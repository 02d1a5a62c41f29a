#include "cli/commands/trials.hpp"

#include "tuner/problem/json_values.hpp"
#include "tuner/results/runs.hpp"

namespace autotune::cli {

json::object trial_json(const tuner::Spec& spec, const tuner::Trial& trial) {
  json::object object =
      tuner::trial_json(tuner::config_json(spec, trial.config), tuner::name_of(trial.status), trial);
  if (trial.compiler.starts_with("nvcc")) object["compiler"] = trial.compiler;
  return object;
}

std::vector<Row> failure_rows(const tuner::Spec& spec, const std::vector<tuner::Trial>& trials) {
  std::vector<Row> rows;
  const auto by_nvcc = [](const tuner::Trial& trial) {
    return trial.ok() && trial.compiler.starts_with("nvcc");
  };
  if (const auto first = std::ranges::find_if(trials, by_nvcc); first != trials.end())
    rows.push_back(
        {"by nvcc", std::to_string(std::ranges::count_if(trials, by_nvcc)),
         fmt::format("compiled by {}{}", first->compiler,
                     spec.compiler.empty() ? ", since NVRTC refused them; --verbose says why" : "")});
  const auto counts = tuner::count_statuses(trials);
  for (std::size_t index = 1; index < counts.size(); ++index) {
    const auto status = static_cast<tuner::Status>(index);
    // A variant that does not fit is routine. One that is wrong is a bug for someone to find.
    const std::size_t most = status == tuner::Status::over_limit      ? 1
                             : status == tuner::Status::compile_error ? 2
                                                                      : 8;
    std::size_t shown = 0;
    for (const tuner::Trial& trial : trials) {
      if (trial.status != status || shown == most) continue;
      const bool first = shown++ == 0;
      rows.push_back({first ? std::string(tuner::name_of(status)) : "",
                      first ? std::to_string(counts[index]) : "",
                      fmt::format("{}: {}", tuner::config_text(spec, trial.config), headline(trial.reason))});
    }
    if (counts[index] > shown)
      rows.push_back({"", "", fmt::format("and {} more; --json lists them", counts[index] - shown)});
  }
  return rows;
}

std::string heading(const tuner::Spec& spec, const tuner::Sizes& sizes, const jit::Device& device) {
  return fmt::format("{}{} on {}", spec.name, sizes.empty() ? "" : " at " + tuner::sizes_text(spec, sizes),
                     device.describe());
}

}  // namespace autotune::cli
