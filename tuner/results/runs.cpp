#include "tuner/results/runs.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {
namespace {

/// What is wrong with `trial`, if anything is. `first` is the configuration of its run's first trial.
const char* fault_of(const json::value& trial, const json::value& first) {
  const json::object* config = field_of(trial, "config").if_object();
  if (config == nullptr) return "has no configuration";
  const auto known = [&](const auto& member) {
    return first.get_object().contains(member.key()) && from_json(member.value());
  };
  if (config->size() != first.get_object().size() || !std::all_of(config->begin(), config->end(), known))
    return "does not have a value for just the parameters of the first";
  const std::string_view status = string_of(field_of(trial, "status"));
  const json::value& time = field_of(trial, "time_ms");
  if (status.empty()) return "has no status";
  if (status != "ok") return time.is_null() ? nullptr : "failed, but has a time";
  return time.is_number() && time.to_number<double>() > 0 ? nullptr : "is ok, but has no time above zero";
}

}  // namespace

json::object trial_json(json::value config, std::string_view status, const cache::TrialFacts& facts) {
  return {{"config", std::move(config)},
          {"status", status},
          {"time_ms", facts.time_ms ? json::value(rounded(*facts.time_ms)) : json::value()},
          {"launches", facts.launches},
          {"registers", facts.registers},
          {"shared_bytes", facts.shared_bytes},
          {"spill_bytes", facts.spill_bytes},
          {"occupancy", rounded(facts.occupancy)},
          {"compile_ms", rounded(facts.compile_ms)},
          {"at_seconds", rounded(facts.at_seconds)},
          {"reason", facts.reason}};
}

double rounded(double number, int digits) {
  return to_number<double>(fmt::format("{:.{}g}", number, digits)).value_or(number);
}

const json::value& field_of(const json::object& parent, std::string_view key) {
  static const json::value absent;
  const json::value* found = parent.if_contains(key);
  return found != nullptr ? *found : absent;
}

const json::value& field_of(const json::value& parent, std::string_view key) {
  static const json::object none;
  return field_of(parent.is_object() ? parent.get_object() : none, key);
}

std::string_view string_of(const json::value& value) {
  return value.is_string() ? std::string_view(value.get_string()) : std::string_view();
}

void check_runs(const Runs& runs, const std::string& file) {
  for (std::size_t r = 0; r < runs.size(); ++r) {
    const json::array& trials = runs[r].at("trials").as_array();
    for (std::size_t t = 0; t < trials.size(); ++t)
      if (const char* fault = fault_of(trials[t], field_of(trials[0], "config")))
        fail_input("{}: trial {} of tuning {} {}", file, t + 1, r + 1, fault);
  }
}

std::vector<Recording> recordings_of(const Runs& runs, const std::string& file) {
  std::vector<Recording> recordings;
  for (const json::object& run : runs) {
    const json::array& trials = run.at("trials").as_array();
    if (trials.empty()) continue;
    std::vector<std::string> names;
    for (const auto& member : trials[0].at("config").as_object()) names.emplace_back(member.key());
    if (names.empty()) fail_input("{}: its configurations have no parameters", file);
    const json::value& problem = field_of(run, "problem");
    const std::string place = fmt::format(" (tuning {}{})", &run - runs.data() + 1,
                                          problem.is_null() ? "" : ", at " + json_text(problem));
    Recorder recorder(runs.size() > 1 ? file + place : file, names);
    for (const json::value& trial : trials) {
      const auto number = [&](std::string_view key) {
        const json::value& value = field_of(trial, key);
        return value.is_number() ? std::optional(value.to_number<double>()) : std::nullopt;
      };
      Config config;
      for (const std::string& name : names) config.push_back(*from_json(trial.at("config").at(name)));
      recorder.add(config, {number("time_ms"), number("compile_ms")});
    }
    recordings.push_back(recorder.finish());
  }
  return recordings;
}

json::object run_of(const cache::StoredTuning& tuning) {
  json::array trials;
  for (const cache::TrialRecord& trial : tuning.trials)
    trials.push_back(trial_json(json_or_null(trial.config), trial.status, trial));
  const cache::TuningKey& key = tuning.key;
  json::object run{{"kernel", tuning.name}, {"digest", key.kernel}, {"problem", json_or_null(key.problem)},
                   {"device", key.gpu},     {"cc", key.cc},         {"sm_count", key.sm_count},
                   {"driver", key.driver}};
  run["trials"] = std::move(trials);
  if (const auto& winner = tuning.winner) {
    run["best"] = json::object{{"config", json_or_null(winner->config)}, {"time_ms", winner->time_ms}};
    run["default"] = json::object{{"config", json_or_null(winner->default_config)},
                                  {"time_ms", number_or_null(winner->default_ms)}};
    run["reference"] = winner->reference;
    run["under_load"] = winner->under_load;
    run["throttled"] = winner->throttled;
  }
  return run;
}

json::object run_of(const Recording& recording, json::object run) {
  json::array trials;
  for (const auto& [point, measurement] : recording.measurements) {
    json::object config;
    for (std::size_t d = 0; d < point.size(); ++d)
      config[recording.dimensions[d].name] = to_json(recording.dimensions[d].values[point[d]]);
    json::object trial{{"status", measurement.time_ms ? "ok" : "failed"},
                       {"reason", measurement.failure},
                       {"time_ms", number_or_null(measurement.time_ms)},
                       {"compile_ms", number_or_null(measurement.compile_ms)}};
    trial["config"] = std::move(config);
    trials.push_back(std::move(trial));
  }
  run["file"] = fs::path(recording.origin).filename().string();
  run["trials"] = std::move(trials);
  return run;
}

}  // namespace autotune::tuner
