#include "tuner/results/summary.hpp"

#include <algorithm>

#include "tuner/problem/objective_reader.hpp"

namespace autotune::tuner {

std::vector<std::string_view> metrics_of(const json::object& run) {
  const auto objective = stored_objective(std::string(string_of(field_of(run, "meter"))),
                                          std::string(string_of(field_of(run, "objective"))));
  if (!objective || !objective->versus) return {"time_ms"};
  const std::array<std::string_view, 3> keys{objective->measures_energy() ? "sustained_ms" : "time_ms",
                                             "energy_mj", "error"};
  return {word_for(objective->minimize, keys), word_for(*objective->versus, keys)};
}

const json::value& winning_trial(const json::object& run) {
  const json::value& config = field_of(field_of(run, "best"), "config");
  const json::array& trials = trials_of(run);
  const auto* found = std::ranges::find_if(
      trials, [&](const json::value& trial) { return field_of(trial, "config") == config; });
  return found != trials.end() ? *found : kAbsent;
}

void add_front(json::object& run) {
  const std::vector<std::string_view> metrics = metrics_of(run);
  if (metrics.size() < 2) return;
  // Of equal trials, the winner stands for all.
  std::vector<std::tuple<double, double, bool, const json::value*>> points;
  const json::value* const winner = &winning_trial(run);
  for (const json::value& trial : trials_of(run))
    if (const auto first = number_of(field_of(trial, metrics[0])),
        second = number_of(field_of(trial, metrics[1]));
        first && second)
      points.emplace_back(*first, *second, &trial != winner, &trial);
  std::ranges::sort(points);
  json::array front;
  double least = HUGE_VAL;
  for (const auto& [first, second, other, trial] : points) {
    if (second < least) front.push_back(*trial);
    least = std::min(least, second);
  }
  run["front"] = std::move(front);
}

void add_limits(json::object& run, const cache::Roofline& roofline) {
  const double time = number_of(field_of(field_of(run, "best"), "time_ms")).value_or(0);
  if (time <= 0 || !roofline.least_ms) return;
  const auto share = [&](std::optional<double> limit) {
    return limit ? json::value(rounded(*limit / time, 3)) : json::value();
  };
  run["limits"] = json::object{{"memory", share(roofline.memory_ms)},
                               {"arithmetic", share(roofline.arithmetic_ms)},
                               {"least_ms", rounded(*roofline.least_ms)},
                               {"suspect", time < *roofline.least_ms}};
}

}  // namespace autotune::tuner
