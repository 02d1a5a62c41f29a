#include "tuner/problem/objective.hpp"

#include <cmath>
#include <set>

#include "tuner/problem/entry.hpp"

namespace autotune::tuner {

std::string digest_of(const std::vector<WeightedSizes>& shapes) {
  std::set<std::string> lines;
  for (const auto& [sizes, weight] : shapes)
    lines.insert(fmt::format("{} {}", fmt::join(sizes, ","), weight));
  return cache::digest(fmt::format("{}", fmt::join(lines, "\n")));
}

std::string Objective::name() const {
  const auto share = [](double number) {
    return number < 1 ? fmt::format("{:g}", number) : fmt::format("{:g}%", 100 * number);
  };
  std::vector<std::string> keys;
  const bool by_default = minimize == (measures_energy() ? Metric::energy : Metric::time);
  if (!by_default) keys.push_back(fmt::format("minimize={}", word_for(minimize, kMetricNames)));
  if (versus == Metric::error) keys.emplace_back("versus=error");
  if (within) keys.push_back("within=" + share(*within));
  if (at_most) keys.push_back(fmt::format("at_most={:g}", *at_most));
  if (fold) keys.push_back(fmt::format("fold={}", word_for(*fold, kFoldNames)));
  if (loss) keys.push_back("loss=" + share(*loss));
  return keys.empty() ? std::string(word_for(minimize, kMetricNames))
                      : fmt::format("{}", fmt::join(keys, ","));
}

std::string objective_text(std::string_view meter, std::string_view name) {
  if (meter.empty()) meter = kMeters[0];
  if (name.find('=') != std::string_view::npos) return fmt::format("{},{}", meter, name);
  return meter == kMeters[0] ? "" : std::string(meter);
}

std::optional<double> Objective::value(Metric metric, const cache::TrialFacts& trial) const {
  if (!trial.time_ms) return std::nullopt;
  if (metric == Metric::time) return measures_energy() ? trial.sustained_ms : trial.time_ms;
  return metric == Metric::energy ? trial.energy_mj : trial.error;
}

bool Objective::excludes(const cache::TrialFacts& trial) const {
  return versus && at_most && value(*versus, trial).value_or(0) > *at_most;
}

std::vector<std::size_t> Objective::standings(const std::vector<const cache::TrialFacts*>& trials) const {
  const auto second = [&](std::size_t i) { return value(versus.value_or(minimize), *trials[i]); };
  std::vector<std::size_t> order;
  double least = HUGE_VAL;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (!score(*trials[i]) || ((within || at_most) && !second(i)) || excludes(*trials[i])) continue;
    order.push_back(i);
    least = std::min(least, second(i).value_or(HUGE_VAL));
  }
  std::erase_if(order, [&](std::size_t i) { return within && second(i) > least * (1 + *within); });
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return score(*trials[i]); });
  return order;
}

}  // namespace autotune::tuner
