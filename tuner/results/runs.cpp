#include "tuner/results/runs.hpp"

#include <boost/json/serialize.hpp>
#include <set>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/formats.hpp"
#include "tuner/results/summary.hpp"

namespace autotune::tuner {
namespace {

/// Says what is wrong with `trial`, if anything is. `first` is the configuration of its run's first trial.
std::string fault_of(const json::value& trial, const json::object& first) {
  const json::value& config = field_of(trial, "config");
  if (!config.is_object()) return "it has no configuration";
  for (const auto& parameter : first)
    if (!from_json(field_of(config, parameter.key())))
      return fmt::format("the parameter {} has no value", shortened(parameter.key(), 64));
  if (config.get_object().size() > first.size()) return "it has more parameters than the first trial";
  const std::string_view status = string_of(field_of(trial, "status"));
  const json::value& time = field_of(trial, "time_ms");
  if (status.empty()) return "it has no status";
  if (status != "ok") return time.is_null() ? "" : "it failed, but has a time";
  return number_of(time).value_or(0) > 0 ? "" : "it is ok, but has no time above zero";
}

}  // namespace

json::object trial_json(json::value config, std::string_view status, const cache::TrialFacts& facts) {
  json::object trial{{"config", std::move(config)},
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
  const std::array measured{facts.uncertainty_ms, facts.error, facts.energy_mj, facts.sustained_ms};
  for (std::size_t i = 0; i < measured.size(); ++i)
    if (measured[i]) trial[kTrialMetrics[i]] = rounded(*measured[i]);
  return trial;
}

double rounded(double number, int digits) {
  return to_number<double>(fmt::format("{:.{}g}", number, digits)).value_or(number);
}

const json::object& members_of(const json::value& value) {
  static const json::object none;
  return value.is_object() ? value.get_object() : none;
}

const json::array& items_of(const json::value& value) {
  static const json::array none;
  return value.is_array() ? value.get_array() : none;
}

std::string_view string_of(const json::value& value) {
  return value.is_string() ? std::string_view(value.get_string()) : std::string_view();
}

std::optional<double> number_of(const json::value& value) {
  return value.is_number() ? std::optional(value.to_number<double>()) : std::nullopt;
}

const json::value& field_of(const json::object& parent, std::string_view key) {
  const json::value* found = parent.if_contains(key);
  return found != nullptr ? *found : kAbsent;
}

const json::value& field_of(const json::value& parent, std::string_view key) {
  return field_of(members_of(parent), key);
}

std::string objective_of(const json::object& run) {
  return objective_text(string_of(field_of(run, "meter")), string_of(field_of(run, "objective")));
}

void check_runs(const Runs& runs, const std::string& file) {
  for (std::size_t r = 0; r < runs.size(); ++r) {
    const json::array& trials = trials_of(runs[r]);
    for (std::size_t t = 0; t < trials.size(); ++t)
      if (const std::string fault = fault_of(trials[t], members_of(field_of(trials[0], "config")));
          !fault.empty())
        fail_input("{}: trial {} of tuning {}: {}", file, t + 1, r + 1, fault);
  }
}

std::string set_text(const json::object& constants) {
  std::set<std::string> words;
  for (const auto& [name, value] : constants)
    words.insert(fmt::format("{}={}", std::string(name),
                             value.is_string() ? std::string(value.get_string()) : json_text(value)));
  return fmt::format("{}", fmt::join(words, ","));
}

json::object run_of(const cache::StoredTuning& tuning) {
  json::array trials;
  for (const cache::TrialRecord& trial : tuning.trials)
    trials.push_back(trial_json(json_or_null(trial.config), trial.status, trial));
  const cache::TuningKey& key = tuning.key;
  json::object run{{"kernel", tuning.name}, {"digest", key.kernel}, {"problem", json_or_null(key.problem)},
                   {"device", key.gpu},     {"cc", key.cc},         {"sm_count", key.sm_count},
                   {"driver", key.driver},  {"tag", key.tag},       {"meter", key.meter}};
  run["set"] = set_text(members_of(json_or_null(tuning.constants)));
  run["trials"] = std::move(trials);
  if (!tuning.trials.empty())
    run["ended"] = std::ranges::max(tuning.trials, {}, &cache::TrialFacts::ended).ended;
  if (const auto& winner = tuning.winner) {
    json::object best{{"config", json_or_null(winner->config)}, {"time_ms", winner->time_ms}};
    if (winner->energy_mj)
      best.insert(
          {{"energy_mj", *winner->energy_mj}, {"sustained_ms", number_or_null(winner->sustained_ms)}});
    run["best"] = std::move(best);
    run["default"] = json::object{{"config", json_or_null(winner->default_config)},
                                  {"time_ms", number_or_null(winner->default_ms)}};
    run["reference"] = winner->reference;
    run["under_load"] = winner->under_load;
    run["throttled"] = winner->throttled;
    run["created"] = winner->created;
    run["objective"] = winner->objective;
    if (winner->loss) run["loss"] = rounded(*winner->loss, 3);
    add_front(run);
    add_limits(run, winner->roofline);
  }
  return run;
}

bool ImportedRun::add(json::value config, std::optional<double> time_ms, std::optional<double> compile_ms,
                      std::string_view failure) {
  // The key does not depend on the order of the parameters, or on whether 16 is written as 16.0.
  std::map<std::string_view, std::string> key;
  if (config.is_object())
    for (auto& parameter : config.get_object()) {
      if (const json::string* text = parameter.value().if_string())  // Some writers quote their numbers.
        if (const Value word = value_of_word(*text); word.is_number()) parameter.value() = to_json(word);
      const Value value = from_json(parameter.value()).value_or(Value());
      const bool small_number = value.is_number() && std::abs(value.real()) < 0x1p53;
      key[parameter.key()] = small_number ? Value(value.real()).repr() : value.repr();
    }
  cache::KeyBuilder digest("configuration");
  for (const auto& [name, value] : key) digest.add(name, value);
  const auto [entry, added] = index_of_config_.try_emplace(digest.finish(), trials_.size());
  // A file may have millions of trials, so each takes only the members that it needs.
  json::object trial(compile_ms ? 4 : 3, trials_.storage());
  trial["config"] = std::move(config);
  trial["status"] = time_ms ? "ok" : "failed";
  trial[time_ms ? "time_ms" : "reason"] = time_ms ? json::value(*time_ms) : json::value(failure);
  if (compile_ms) trial["compile_ms"] = *compile_ms;
  if (added)
    trials_.push_back(std::move(trial));
  else if (time_ms.value_or(HUGE_VAL) <
           number_of(field_of(trials_[entry->second], "time_ms")).value_or(HUGE_VAL))
    trials_[entry->second] = std::move(trial);
  return added;
}

Runs ImportedRun::finish(const std::string& file, json::object run) && {
  if (trials_.empty()) fail_input("{}: holds no measurements", file);
  run["file"] = fs::path(file).filename().string();
  Runs runs;
  runs.emplace_back(std::move(run), trials_.storage())["trials"] = std::move(trials_);
  return runs;
}

}  // namespace autotune::tuner
