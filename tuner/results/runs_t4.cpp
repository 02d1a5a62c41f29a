#include "base/fail.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

/// T4's "constraints" means outside the space, and readers drop such results. So a configuration that is over
/// a limit counts as a failed launch, as in Kernel Tuner.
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
  return {{"configuration", trial.at("config")},
          {"times",
           json::object{{"compilation_time", compile}, {"compilation", compile}, {"runtimes", runtimes}}},
          {"invalidity", invalidity_of(status)},
          {"correctness", status == "ok" ? 1 : 0},
          {"measurements", measurements},
          {"objectives", json::array(1, "time")},
          {"autotune", own}};
}

}  // namespace

std::string t4_text(const Runs& runs) {
  json::array tunings;
  std::string results;
  for (const json::object& run : runs) {
    for (const json::value& trial : run.at("trials").as_array())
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

std::optional<Runs> t4_runs(const json::value& root, const std::string& file) {
  const json::array* tunings =
      field_of(field_of(field_of(root, "metadata"), "autotune"), "tunings").if_array();
  const json::array* results = field_of(root, "results").if_array();
  if (tunings == nullptr || results == nullptr) return std::nullopt;
  Runs runs;
  for (const json::value& tuning : *tunings)
    runs.emplace_back(tuning.is_object() ? tuning.get_object() : json::object())["trials"] = json::array();
  for (const json::value& result : *results) {
    const json::value& own = field_of(result, "autotune");
    const std::int64_t* tuning = field_of(own, "tuning").if_int64();
    if (tuning == nullptr || *tuning < 0 || *tuning >= std::ssize(runs))
      fail_input("{}: entry {}: autotune.tuning names none of the tunings in its metadata", file,
                 &result - results->data() + 1);
    json::object trial = own.get_object();
    trial["config"] = field_of(result, "configuration");
    trial["compile_ms"] = field_of(field_of(result, "times"), "compilation_time");
    if (const json::array* measurements = field_of(result, "measurements").if_array())
      for (const json::value& measurement : *measurements)
        if (field_of(measurement, "name") == "time") trial["time_ms"] = field_of(measurement, "value");
    runs[static_cast<std::size_t>(*tuning)]["trials"].as_array().push_back(std::move(trial));
  }
  return runs;
}

}  // namespace autotune::tuner
