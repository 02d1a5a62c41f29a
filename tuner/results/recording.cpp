#include "tuner/results/recording.hpp"

#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/runs.hpp"

namespace autotune::tuner {
namespace {

bool value_precedes(const Value& a, const Value& b) {
  if (a.is_number() != b.is_number()) return a.is_number();
  if (a.is_integer() && b.is_integer()) return a.integer() < b.integer();
  return a.is_number() ? a.real() < b.real() : a.repr() < b.repr();
}

/// pandas writes 16.0 for 16, and a search learns from the factors of integers alone.
Value whole(Value value) {
  const bool is_whole = value.is_number() && !value.is_integer() && std::abs(value.real()) < 0x1p53 &&
                        value.real() == std::floor(value.real());
  return is_whole ? Value(static_cast<std::int64_t>(value.real())) : std::move(value);
}

}  // namespace

void Recording::add(const Point& point, const Observation& observation) {
  Observation& kept = measurements.try_emplace(point, observation).first->second;
  if (observation.time.value_or(HUGE_VAL) < kept.time.value_or(HUGE_VAL)) kept = observation;
}

Recording recording_of(const json::array& trials, std::string origin) {
  Recording recording{std::move(origin)};
  const json::object& first = trials.at(0).at("config").as_object();
  if (first.size() > kMaxNames)
    fail_input("{}: has {} parameters, over the limit of {}", recording.origin, first.size(), kMaxNames);
  std::vector<Point> points(trials.size());
  for (const auto& parameter : first) {
    const std::string name(parameter.key());
    const auto value_in = [&](const json::value& trial) {
      return whole(*from_json(trial.at("config").at(name)));
    };
    std::set<Value, decltype(&value_precedes)> distinct(value_precedes);
    for (const json::value& trial : trials)
      if (const auto [value, added] = distinct.insert(value_in(trial)); added && value->repr().size() > 1024)
        fail_input("{}: a value of {} is over the limit of 1 KiB", recording.origin, shortened(name, 64));
    const std::vector<Value> values(distinct.begin(), distinct.end());
    for (std::size_t t = 0; t < trials.size(); ++t)
      points[t].push_back(static_cast<std::uint32_t>(
          std::ranges::lower_bound(values, value_in(trials[t]), value_precedes) - values.begin()));
    recording.dimensions.push_back({name, values});
  }
  for (std::size_t t = 0; t < trials.size(); ++t)
    recording.add(points[t], {number_of(field_of(trials[t], "time_ms")),
                              number_of(field_of(trials[t], "compile_ms")).value_or(0)});
  return recording;
}

}  // namespace autotune::tuner
