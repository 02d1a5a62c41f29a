// Results in JSON: T4, Kernel Tuner's cache file and the output of `autotune tune --json`.
#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

/// Returns the value of the first of `keys` that `parent` has, or null.
const json::value& first_field_of(const json::value& parent, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys)
    if (members_of(parent).contains(key)) return parent.at(key);
  return kAbsent;
}

std::string lower_text(const json::value& value) { return lower_case(trimmed(string_of(value))); }

/// Returns `value` times `scale` if that is finite. The number may stand in a string.
std::optional<double> scaled_number(const json::value& value, double scale = 1) {
  const auto number = value.is_number() ? number_of(value) : to_number<double>(lower_text(value));
  return number && std::isfinite(*number * scale) ? std::optional(*number * scale) : std::nullopt;
}

/// Returns nothing if `unit` is not a unit of time.
std::optional<double> milliseconds_in(const std::string& unit) {
  if (unit == "ns" || unit.starts_with("nanos")) return 1e-6;
  if (unit == "us" || unit == "\u00b5s" || unit.starts_with("micros")) return 1e-3;
  if (unit == "ms" || unit.starts_with("millis") || unit.starts_with("milis")) return 1;
  if (unit == "s" || unit.starts_with("sec")) return 1e3;
  return std::nullopt;
}

std::string unit_of(const json::value& measurement) { return lower_text(field_of(measurement, "unit")); }

/// Returns a T4 result's measurement named "time", or else the first objective that has a unit of time, or
/// else null.
const json::value& t4_time(const json::value& result) {
  const json::value& objectives = field_of(result, "objectives");
  std::set<std::string> wanted;
  for (const json::value& objective : items_of(objectives)) wanted.insert(lower_text(objective));
  const json::value* found = &kAbsent;
  for (const json::value& measurement : items_of(field_of(result, "measurements"))) {
    const std::string name = lower_text(field_of(measurement, "name"));
    if (name == "time") return measurement;
    if (found->is_null() && milliseconds_in(unit_of(measurement)) &&
        (!objectives.is_array() || wanted.contains(name)))
      found = &measurement;
  }
  return *found;
}

/// Returns the unit of the times that name none. It is the file's, or else the first that a measurement
/// names.
std::string t4_default_unit(const json::value& root) {
  std::string unit = lower_text(first_field_of(field_of(root, "metadata"), {"timeunit", "time_unit"}));
  if (!unit.empty()) return unit;
  for (const json::value& result : items_of(root.at("results"))) {
    const json::value& time = t4_time(result);
    for (const json::value& measurement : items_of(field_of(result, "measurements")))
      if (unit = unit_of(time.is_null() ? measurement : time); milliseconds_in(unit)) return unit;
  }
  return "ms";
}

Runs other_t4_runs(const json::value& root, const std::string& file) {
  ImportedRun run;
  const std::string default_unit = t4_default_unit(root);
  std::size_t entry = 0;
  const auto scale_of = [&](const std::string& unit) {
    if (const auto scale = milliseconds_in(unit)) return *scale;
    fail_input("{}: entry {}: '{}' is not a unit of time; use ns, us, ms or s", file, entry, unit);
  };
  for (const json::value& result : items_of(root.at("results"))) {
    ++entry;
    const std::string invalidity = lower_text(field_of(result, "invalidity"));
    if (invalidity == "constraints") continue;  // The configuration is not part of the space.
    const json::value& times = field_of(result, "times");
    const auto compile_ms = scaled_number(
        first_field_of(times, {"compilation", "compilation_time", "compile_time"}), scale_of(default_unit));
    std::optional<double> time_ms;
    if (invalidity.empty() || invalidity == "correct") {
      const json::value& time = t4_time(result);
      json::value value = time.is_null() ? items_of(field_of(times, "runtimes")) : field_of(time, "value");
      if (const json::array* samples = value.if_array()) {
        if (samples->empty()) fail_input("{}: entry {}: is correct, but has no time", file, entry);
        double sum = 0;
        for (const json::value& sample : *samples) sum += scaled_number(sample).value_or(NAN);
        value = sum / static_cast<double>(samples->size());
      }
      time_ms = scaled_number(value, scale_of(unit_of(time).empty() ? default_unit : unit_of(time)));
    }
    json::value config = field_of(result, "configuration");
    if (json::object* parameters = config.if_object())
      for (auto& parameter : *parameters)
        if (parameter.value().is_null()) parameter.value() = "None";
    run.add(std::move(config), time_ms, compile_ms, invalidity == "correct" ? "" : invalidity);
  }
  return std::move(run).finish(file);
}

/// Reads what `t4_text` wrote. `tunings` are the runs without their trials.
Runs own_t4_runs(const json::array& tunings, const json::array& results, const std::string& file) {
  Runs runs;
  for (const json::value& tuning : tunings) runs.emplace_back(members_of(tuning))["trials"] = json::array();
  for (const json::value& result : results) {
    json::object trial = members_of(field_of(result, "autotune"));
    const std::int64_t* tuning = field_of(trial, "tuning").if_int64();
    if (tuning == nullptr || *tuning < 0 || *tuning >= std::ssize(runs))
      fail_input("{}: entry {}: autotune.tuning names none of the tunings in its metadata", file,
                 &result - results.data() + 1);
    json::array& trials = runs[static_cast<std::size_t>(*tuning)]["trials"].as_array();
    trial["config"] = field_of(result, "configuration");
    trial["compile_ms"] = field_of(field_of(result, "times"), "compilation_time");
    trial["time_ms"] = field_of(t4_time(result), "value");
    trials.push_back(std::move(trial));
  }
  return runs;
}

/// In T4, "constraints" means outside the space, and readers drop such results. So a configuration that is
/// over a limit counts as a failed launch, as it does in Kernel Tuner.
const char* invalidity_of(std::string_view status) {
  if (status == "ok") return "correct";
  if (status.starts_with("compile")) return "compile";
  if (status == "timeout") return "timeout";
  return status == "wrong_result" ? "correctness" : "runtime";
}

json::object t4_result(const json::value& trial, std::size_t tuning) {
  const std::string_view status = string_of(trial.at("status"));
  json::array runtimes, measurements;
  if (status == "ok") {
    runtimes.push_back(trial.at("time_ms"));
    measurements.push_back(json::object{{"name", "time"}, {"value", trial.at("time_ms")}, {"unit", "ms"}});
  }
  json::object own = trial.as_object();
  for (const char* key : {"config", "time_ms", "compile_ms"}) own.erase(key);
  own["tuning"] = tuning;
  // The schema says "compilation_time", and Kernel Tuner's tools say "compilation".
  const json::value& compile = field_of(trial, "compile_ms");
  // The other three overlap with compiling and have no figures of their own, but readers need the keys.
  const double on_gpu =
      number_of(field_of(trial, "time_ms")).value_or(0) * number_of(field_of(trial, "launches")).value_or(0);
  return {{"configuration", trial.at("config")},
          {"times", json::object{{"compilation_time", compile},
                                 {"compilation", compile},
                                 {"runtimes", runtimes},
                                 {"benchmark", on_gpu},
                                 {"framework", 0},
                                 {"search_algorithm", 0},
                                 {"validation", 0}}},
          {"invalidity", invalidity_of(status)},
          {"correctness", status == "ok" ? 1 : 0},
          {"measurements", measurements},
          {"objectives", json::array(1, "time")},
          {"autotune", own}};
}

Runs kernel_tuner_runs(const json::value& root, const std::string& file) {
  std::vector<std::string_view> names;
  for (const json::value& key : items_of(field_of(root, "tune_params_keys")))
    if (key.is_string()) names.push_back(string_of(key));
  if (names.empty()) fail_input("{}: tune_params_keys names no parameters", file);
  ImportedRun run;
  for (const auto& [key, entry] : members_of(root.at("cache"))) {
    const json::value& outcome = first_field_of(entry, {"time", "__error__"});
    if (&outcome == &kAbsent) fail_input("{}: the entry '{}' has no time", file, shortened(key, 64));
    if (lower_text(outcome) == "invalidconfig") continue;  // The configuration breaks a restriction.
    json::object config;
    for (const std::string_view name : names) config[name] = field_of(entry, name);
    for (auto& parameter : config)
      if (parameter.value().is_null() && members_of(entry).contains(parameter.key()))
        parameter.value() = "None";
    const auto time = scaled_number(field_of(entry, "time"));
    // Old versions mark a failure with a time of 1e20.
    run.add(std::move(config), time && *time < 1e20 ? time : std::nullopt,
            scaled_number(field_of(entry, "compile_time")),
            string_of(first_field_of(entry, {"__error__", "time"})));
  }
  return std::move(run).finish(file, {{"kernel", field_of(root, "kernel_name")},
                                      {"device", field_of(root, "device_name")},
                                      {"problem", field_of(root, "problem_size")}});
}

/// Python writes NaN and Infinity, which JSON does not have. If `text` has any, this returns it with null for
/// each.
std::optional<std::string> without_python_numbers(std::string_view text) {
  if (text.find("NaN") == std::string_view::npos && text.find("Infinity") == std::string_view::npos)
    return std::nullopt;
  std::string mended;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = 0;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"})
      if (!in_string && text.starts_with(word)) length = word.size();
    in_string ^= text[0] == '"';
    const std::string_view part = text.substr(0, length > 0 ? length : text[0] == '\\' ? 2 : 1);
    mended += length > 0 ? "null" : part;
    text.remove_prefix(part.size());
  }
  return mended;
}

/// Kernel Tuner appends an entry on each line, and closes the brackets only when it ends in good order.
/// Returns the whole entries of a file that it left open, or null if `text` is not such a file.
json::value unfinished_cache(std::string_view text) {
  if (text.find("\"tune_params_keys\"") != std::string_view::npos)
    for (const std::string_view whole_entries : {text, text.substr(0, text.rfind('\n'))})
      for (const char* closing : {"}}", "}"})
        if (json::value root = json_or_null(std::string(whole_entries) + closing); root.is_object())
          return root;
  return {};
}

/// For several problems, `autotune tune --json` prints a run on each line.
Runs printed_runs(std::string_view text, const std::string& file) {
  Runs runs;
  for (const std::string& line : split(text, "\n")) {
    const std::string origin = fmt::format("{} (object {})", file, runs.size() + 1);
    json::value run = parse_json(line, origin);
    if (!field_of(run, "trials").is_array())
      fail_input("{}: has no 'trials', as each line from `autotune tune --json` does", origin);
    runs.push_back(std::move(run.get_object()));
  }
  return runs;
}

}  // namespace

Runs json_runs(std::string_view text, const std::string& file) {
  const std::optional<std::string> mended = without_python_numbers(text);
  if (mended) text = *mended;
  const std::string_view body = trimmed(text);
  json::value root = json_or_null(body);
  if (root.is_null() && json_or_null(body.substr(0, body.find('\n'))).is_object())
    return printed_runs(body, file);
  if (root.is_null()) root = unfinished_cache(body);
  if (root.is_null()) root = parse_json(text, file);  // This throws, with the place of the mistake.
  if (field_of(root, "trials").is_array()) return Runs(1, root.get_object());
  if (const json::array* results = field_of(root, "results").if_array()) {
    const json::value& tunings = field_of(field_of(field_of(root, "metadata"), "autotune"), "tunings");
    return tunings.is_array() ? own_t4_runs(tunings.get_array(), *results, file) : other_t4_runs(root, file);
  }
  if (field_of(root, "cache").is_object()) return kernel_tuner_runs(root, file);
  fail_input("{}: has none of 'results' (T4), 'cache' (Kernel Tuner) and 'trials' (`autotune tune --json`)",
             file);
}

std::string t4_text(const Runs& runs) {
  json::array tunings;
  std::string results;
  for (const json::object& run : runs) {
    for (const json::value& trial : trials_of(run))
      results += (results.empty() ? "\n" : ",\n") + json_text(t4_result(trial, tunings.size()));
    tunings.emplace_back(run).as_object().erase("trials");
  }
  // The unit is spelt as in Kernel Tuner's files.
  const json::object metadata{
      {"timeunit", "miliseconds"},
      {"autotune", json::object{{"version", AUTOTUNE_VERSION}, {"tunings", tunings}}}};
  return fmt::format("{{\"schema_version\":\"1.0.0\",\n\"metadata\":{},\n\"results\":[{}\n]}}\n",
                     json_text(metadata), results);
}

}  // namespace autotune::tuner
