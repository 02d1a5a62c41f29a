// Other tuners' JSON: T4 results, and Kernel Tuner's cache file.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/formats.hpp"

namespace autotune::tuner {
namespace {

/// The first of `keys` that `parent` has; null if there is none.
const json::value& first_field_of(const json::value& parent, std::initializer_list<std::string_view> keys) {
  static const json::value absent;
  if (const json::object* object = parent.if_object())
    for (const std::string_view key : keys)
      if (const json::value* found = object->if_contains(key)) return *found;
  return absent;
}

std::string lower_text(const json::value& value) {
  return value.is_string() ? lower_case(trimmed(value.get_string())) : "";
}

/// A number may stand in a string.
std::optional<double> scaled_number(const json::value& value, double scale = 1) {
  const auto number = value.is_number() ? value.to_number<double>() : to_number<double>(lower_text(value));
  return number && std::isfinite(*number * scale) ? std::optional(*number * scale) : std::nullopt;
}

/// Empty if `unit` is no unit of time.
std::optional<double> milliseconds_in(const std::string& unit) {
  if (unit == "ns" || unit.starts_with("nanos")) return 1e-6;
  if (unit == "us" || unit == "\u00b5s" || unit.starts_with("micros")) return 1e-3;
  if (unit == "ms" || unit.starts_with("millis") || unit.starts_with("milis")) return 1;
  if (unit == "s" || unit.starts_with("sec")) return 1e3;
  return std::nullopt;
}

/// Records entries whose configurations are objects, all with the same keys.
class Entries {
 public:
  /// Without `names`, the parameters are the keys of the first configuration.
  explicit Entries(std::string origin, std::vector<std::string> names = {})
      : origin_(std::move(origin)), names_(std::move(names)), only_parameters_(names_.empty()) {}

  [[noreturn]] void refuse(const std::string& why) const {
    fail_input("{}: entry {}: {}", origin_, count_ + 1, why);
  }

  void add(const json::value& values, const Recorded& measurement) {
    if (!values.is_object() || values.get_object().empty()) refuse("has no configuration");
    if (names_.empty())
      for (const auto& member : values.get_object()) names_.emplace_back(member.key());
    if (!recorder_) recorder_.emplace(origin_, names_);
    Config config;
    for (const std::string& name : names_) {
      const auto value = from_json(field_of(values, name));
      if (!value) refuse(fmt::format("the parameter {} has no value", name));
      const Value word = value->is_string() ? value_of_word(value->string()) : *value;
      config.push_back(word.is_number() ? word : *value);  // Some writers quote their numbers.
    }
    if (only_parameters_ && values.get_object().size() > names_.size())
      refuse("has more parameters than the first");
    if (measurement.time_ms && *measurement.time_ms <= 0) refuse("its time is not above zero");
    recorder_->add(config, measurement);
    ++count_;
  }

  [[nodiscard]] Recording finish() const { return recorder_ ? recorder_->finish() : Recording{origin_}; }

 private:
  std::string origin_;
  std::vector<std::string> names_;
  bool only_parameters_;
  std::optional<Recorder> recorder_;
  std::size_t count_ = 0;
};

/// The measurement that is a time: the one named so, or else an objective that has a unit of time.
const json::value* t4_time(const json::value& result) {
  const json::array* measurements = field_of(result, "measurements").if_array();
  if (measurements == nullptr) return nullptr;
  const json::array* objectives = field_of(result, "objectives").if_array();
  std::set<std::string> wanted;
  for (std::size_t i = 0; objectives != nullptr && i < objectives->size(); ++i)
    wanted.insert(lower_text((*objectives)[i]));
  const json::value* found = nullptr;
  for (const json::value& measurement : *measurements) {
    const json::value& name = field_of(measurement, "name");
    if (lower_text(name) == "time") return &measurement;
    if (found == nullptr && milliseconds_in(lower_text(field_of(measurement, "unit"))) &&
        (objectives == nullptr || wanted.contains(lower_text(name))))
      found = &measurement;
  }
  return found;
}

/// The unit of the times that name none: the file's, or else the first that a measurement names.
std::string t4_unit(const json::value& root, const json::array& results) {
  std::string unit = lower_text(first_field_of(field_of(root, "metadata"), {"timeunit", "time_unit"}));
  if (!unit.empty()) return unit;
  for (const json::value& result : results) {
    const json::value* time = t4_time(result);
    const json::array* measurements = field_of(result, "measurements").if_array();
    for (std::size_t i = 0; measurements != nullptr && i < measurements->size(); ++i) {
      unit = lower_text(field_of(time != nullptr ? *time : (*measurements)[i], "unit"));
      if (milliseconds_in(unit)) return unit;
    }
  }
  return "ms";
}

Recording t4_recording(const json::value& root, const json::array& results, const std::string& file) {
  Entries entries(file);
  const std::string unit = t4_unit(root, results);
  const auto own_unit = [](const json::value* time) {
    return time != nullptr ? lower_text(field_of(*time, "unit")) : "";
  };
  for (const json::value& result : results) {
    const auto scale_of = [&](const std::string& name) {
      const auto scale = milliseconds_in(name.empty() ? unit : name);
      if (!scale)
        entries.refuse(
            fmt::format("'{}' is not a unit of time; use ns, us, ms or s", name.empty() ? unit : name));
      return *scale;
    };
    const json::value& times = field_of(result, "times");
    const json::value* time = t4_time(result);
    const std::string invalidity = lower_text(field_of(result, "invalidity"));
    if (invalidity == "constraints") continue;  // Not part of the space.
    Recorded measurement{
        .compile_ms = scaled_number(
            first_field_of(times, {"compilation", "compilation_time", "compile_time"}), scale_of(""))};
    if (invalidity != "correct") measurement.failure = invalidity;
    if (invalidity.empty() || invalidity == "correct") {
      const json::array* runtimes = field_of(times, "runtimes").if_array();
      const json::value* value = time != nullptr ? &field_of(*time, "value") : nullptr;
      if (value != nullptr && !value->is_array()) {
        measurement.time_ms = scaled_number(*value, scale_of(own_unit(time)));
      } else {
        const json::array* samples = value != nullptr ? value->if_array() : runtimes;
        if (samples == nullptr || samples->empty()) entries.refuse("is correct, but has no time");
        double sum = 0;
        for (const json::value& sample : *samples) sum += scaled_number(sample).value_or(NAN);
        measurement.time_ms =
            scaled_number(sum / static_cast<double>(samples->size()), scale_of(own_unit(time)));
      }
    }
    entries.add(field_of(result, "configuration"), measurement);
  }
  return entries.finish();
}

Recording kernel_tuner_recording(const json::value& root, const json::object& cache,
                                 const std::string& file) {
  std::vector<std::string> names;
  if (const json::array* keys = field_of(root, "tune_params_keys").if_array())
    for (const json::value& key : *keys)
      if (key.is_string()) names.emplace_back(key.get_string());
  if (names.empty()) fail_input("{}: tune_params_keys names no parameters", file);
  Entries entries(file, names);
  for (const auto& member : cache) {
    const json::value& entry = member.value();
    if (lower_text(first_field_of(entry, {"time", "__error__"})) == "invalidconfig")
      continue;  // Breaks a restriction.
    if (!entry.is_object() ||
        !(entry.get_object().contains("time") || entry.get_object().contains("__error__")))
      entries.refuse("has no time");
    // Old versions mark a failure with a time of 1e20.
    const auto time = scaled_number(field_of(entry, "time"));
    entries.add(entry,
                {time && *time < 1e20 ? time : std::nullopt, scaled_number(field_of(entry, "compile_time")),
                 std::string(string_of(first_field_of(entry, {"__error__", "time"})))});
  }
  return entries.finish();
}

}  // namespace

Recording json_recording(const json::value& root, const std::string& file) {
  if (const auto* results = field_of(root, "results").if_array()) return t4_recording(root, *results, file);
  if (const auto* cache = field_of(root, "cache").if_object())
    return kernel_tuner_recording(root, *cache, file);
  fail_input("{}: has none of 'results' (T4), 'cache' (Kernel Tuner) and 'trials' (`autotune tune --json`)",
             file);
}

json::value unfinished_cache(std::string_view text) {
  // Kernel Tuner appends an entry a line, and closes its cache file only when it ends in good order.
  if (text.find("\"tune_params_keys\"") != std::string_view::npos)
    for (const std::string_view whole_entries : {text, text.substr(0, text.rfind('\n'))})
      for (const char* closing : {"}}", "}"})
        if (json::value root = json_or_null(std::string(whole_entries) + closing); root.is_object())
          return root;
  return {};
}

}  // namespace autotune::tuner
