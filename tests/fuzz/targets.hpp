// What the fuzzer runs, and the unit tests replay. Each target may throw an input Error, and nothing else.
#pragma once

#include <map>
#include <stdexcept>

#include "base/fail.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/formats/manifest.hpp"
#include "tuner/formats/npy.hpp"
#include "tuner/results/read.hpp"
#include "tuner/search/space.hpp"

namespace autotune::tuner::fuzz {

/// The tree, the folded tree and the flat formula must agree.
inline void expression(const std::string& text) {
  const Names names{{"a", Expression::slot(0)}, {"b", Expression::slot(1)}, {"T", Expression(Value("half"))}};
  const Expression parsed(text, "fuzz", names);
  const Expression folded = parsed.bound(std::vector<std::optional<Value>>{Value(7), std::nullopt});
  const Formula formula(parsed);
  for (const std::int64_t b : {std::int64_t{3}, std::int64_t{0}, std::int64_t{-1}, INT64_MAX, INT64_MIN}) {
    const std::vector<Value> slots{7, b};
    const Value value = parsed.evaluate(slots);
    if (!(folded.evaluate(slots) == value) ||
        (value.is_integer() && formula.integer(std::vector<std::int64_t>{7, b}) != value.integer()))
      throw std::logic_error(fmt::format("the evaluators disagree at b = {}", b));
  }
}

inline void use_spec(const Spec& spec) {
  const Binding binding(spec, jit::absent_device("sm_90"), spec.default_sizes);
  static_cast<void>(work_of(binding));
  // Listing a large space takes all of its allowance, which is many seconds under the sanitizers.
  double total = 1;
  for (const Dimension& dimension : dimensions_of(binding))
    total *= static_cast<double>(dimension.values.size());
  if (total > 20'000) return;
  const Space space(binding);
  const Point point = space.default_point();
  if (!space.contains(point)) throw std::logic_error("the default lies outside the space");
  if (!spec.defect.empty()) return;
  static_cast<void>(binding.fit(spec.steps[0], space.config(point)));
  for (const Argument& argument : spec.arguments)
    if (argument.is_buffer()) static_cast<void>(binding.elements(argument));
}

inline void toml_spec(const std::string& text) { use_spec(parse_spec(text, "fuzz.toml", {})); }
inline void t1_spec(const std::string& text) { use_spec(parse_spec(text, "fuzz.json")); }
inline void manifest(const std::string& text) { parse_manifest(text, "fuzz.toml"); }

inline void results(const std::string& bytes) {
  const MemoryFile file;
  file.append(bytes);
  for (const Recording& recording : read_recordings(file.path()))
    for (const auto& [point, recorded] : recording.measurements)
      if (recorded.time && !(*recorded.time > 0)) throw std::logic_error("a time is not above zero");
}

inline Runs runs_in(const std::string& bytes) {
  const MemoryFile file;
  file.append(bytes);
  return read_runs(file.path(), [](std::string_view) { return true; });
}

/// Every writer takes what `report` has read. If what it wrote can be read again, as many trials
/// have worked and failed.
inline void report(const std::string& bytes) {
  if (bytes.starts_with("SQLite")) return;  // A cache must be a file that has a name.
  const Runs runs = runs_in(bytes);
  const std::string page = page_text(runs);
  const std::size_t data = page.find("id=\"data\">");
  if (page.find('<', data) != page.find("</script>\n<script", data))
    throw std::logic_error("text became markup");

  const auto outcomes = [](const Runs& some) {
    std::array<std::size_t, 2> counts{};
    for (const json::object& run : some)
      for (const json::value& trial : run.at("trials").as_array())
        ++counts[field_of(trial, "time_ms").is_null() ? 0 : 1];
    return counts;
  };
  const auto read_back = [&](const Runs& some, std::string (*write)(const Runs&)) {
    if (outcomes(runs_in(write(some))) != outcomes(some))
      throw std::logic_error("trials were lost or changed");
  };
  read_back(runs, t4_text);
  for (const json::object& run : runs) read_back(Runs(1, run), csv_text);
}

inline void npy(const std::string& bytes) {
  const MemoryFile file;
  file.append(bytes);
  if (npy_data_offset(file.path(), {Scalar::floating, 4, 23}, "fuzz") > bytes.size())
    throw std::logic_error("the data starts past the end");
}

/// Returns the message of the input Error, if there was one.
inline std::string run(const std::string& target, const std::string& input) {
  static const std::map<std::string, void (*)(const std::string&)> targets{
      {"expression", expression}, {"toml", toml_spec}, {"t1", t1_spec}, {"manifest", manifest},
      {"results", results},       {"report", report},  {"npy", npy}};
  try {
    targets.at(target)(input);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::input) throw;
    return error.what();
  }
  return {};
}

}  // namespace autotune::tuner::fuzz
