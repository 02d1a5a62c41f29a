#include "tuner/results/changes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "cache/key.hpp"
#include "tuner/problem/entry.hpp"
#include "tuner/results/summary.hpp"

namespace autotune::tuner {
namespace {

/// Two runs of the same code differ by about so much, beside the spread of their own launches.
constexpr double kBetweenRuns = 0.005, kBetweenEnergies = 0.01;

bool has_several(const Runs& runs, std::string_view key) {
  return std::ranges::any_of(runs, [&](const json::object& run) {
    return string_of(field_of(run, key)) != string_of(field_of(runs[0], key));
  });
}

/// All by which runs are paired, except the objective.
std::string pairing_key(const json::object& run, const std::vector<std::string_view>& also) {
  std::set<std::string> sizes;
  for (const auto& size : members_of(field_of(run, "problem")))
    sizes.insert(std::string(size.key()) + "=" + json_text(size.value()));
  const json::value& problem = field_of(run, "problem");
  std::string key =
      fmt::format("{}\n{}\n{}\n{}", fmt::join(sizes, " "),
                  problem.is_object() || problem.is_null() ? "" : json_text(problem),
                  string_of(field_of(run, "tag")), objective_text(string_of(field_of(run, "meter")), ""));
  for (const std::string_view name : also) key += fmt::format("\n{}", string_of(field_of(run, name)));
  return key;
}

bool is_newer(const json::object& run, const json::object* known) {
  const auto age = [](const json::object& one) {
    return std::max(number_of(field_of(one, "ended")).value_or(0),
                    number_of(field_of(one, "created")).value_or(0));
  };
  return known == nullptr || age(run) >= age(*known);
}

/// Of the runs that differ only in their objectives and versions, those of the version that was tuned last.
/// So an earlier version never stands in for one that has no winner.
template <class AllRuns>
auto of_last_versions(AllRuns& runs, const std::vector<std::string_view>& also, std::string_view side,
                      const Warn& warn) {
  std::vector<decltype(runs.data())> kept;
  kept.reserve(runs.size());
  for (auto& run : runs) kept.push_back(&run);
  std::map<std::string, const json::object*> last;
  for (const json::object* run : kept)
    if (const json::object*& known = last[pairing_key(*run, also)]; is_newer(*run, known)) known = run;
  std::set<std::string> taken;
  std::erase_if(kept, [&](const json::object* run) {
    const json::value& digest = field_of(*last.at(pairing_key(*run, also)), "digest");
    if (field_of(*run, "digest") == digest) return false;
    taken.insert(
        fmt::format("{} ({})", string_of(field_of(*run, "kernel")), cache::short_digest(string_of(digest))));
    return true;
  });
  if (!taken.empty())
    warn(fmt::format(
        "where the {} side has several versions at one problem, the one that was tuned last is taken: {}",
        side, fmt::join(taken, ", ")));
  return kept;
}

/// A cache does not know the objective of a tuning that has no winner, so that fails under all of its meter.
bool failed_in_a_cache(const json::object& run) {
  return run.contains("ended") && !run.contains("objective");
}

/// The winner's score, and its standard error as a share. Another tuner's file names no winner, so there it
/// is the fastest trial.
std::pair<std::optional<double>, double> score_of(const json::object& run, std::string_view metric) {
  if (field_of(run, "checked") == false) return {};
  const json::value& trial = winning_trial(run);
  std::optional<double> score = number_of(field_of(field_of(run, "best"), metric));
  if (!score) score = number_of(field_of(trial, metric));
  if (!score && run.contains("file"))
    for (const json::value& other : trials_of(run))
      if (const auto time = number_of(field_of(other, metric)))
        score = std::min(*time, score.value_or(HUGE_VAL));
  if (!(score > 0)) return {};
  if (metric != "time_ms") return {score, kBetweenEnergies};
  return {score, std::hypot(kBetweenRuns, number_of(field_of(trial, "uncertainty_ms")).value_or(0) / *score)};
}

}  // namespace

std::string_view name_of(Change::Verdict verdict) {
  return word_for(verdict, std::array<std::string_view, 7>{"same", "better", "worse", "broken", "mended",
                                                           "added", "removed"});
}

std::optional<double> Change::share() const {
  return before && after ? std::optional(*after / *before - 1) : std::nullopt;
}

Change::Verdict Change::verdict(double threshold) const {
  if (before_run == nullptr || after_run == nullptr)
    return after_run == nullptr ? Verdict::removed : Verdict::added;
  const std::optional<double> grown = share();
  if (!grown) return after ? Verdict::mended : Verdict::broken;
  return std::abs(*grown) <= std::max(threshold, uncertainty) ? Verdict::same
         : *grown > 0                                         ? Verdict::worse
                                                              : Verdict::better;
}

void Change::take_pairs(const std::vector<double>& befores, const std::vector<double>& afters) {
  constexpr double kStudent = 2.4;  // For eight pairs or more.
  const auto count = static_cast<double>(befores.size());
  double first = 0, second = 0, squares = 0;
  for (std::size_t i = 0; i < befores.size(); ++i) {
    first += std::log(befores[i]) / count;
    second += std::log(afters[i]) / count;
  }
  for (std::size_t i = 0; i < befores.size(); ++i)
    squares += std::pow(std::log(afters[i] / befores[i]) - (second - first), 2);
  before = std::exp(first);
  after = std::exp(second);
  uncertainty = std::exp(second - first) * kStudent * std::sqrt(squares / (count - 1) / count);
}

json::object Change::json_of(double threshold) const {
  const auto figure = [](std::optional<double> number) {
    return number ? json::value(rounded(*number)) : json::value();
  };
  const auto config = [](const json::object* run) {
    return run != nullptr ? field_of(field_of(*run, "best"), "config") : json::value();
  };
  const json::object& run = after_run != nullptr ? *after_run : *before_run;
  json::object object;
  for (const char* key : {"kernel", "problem", "device", "tag", "set", "meter"})
    object[key] = field_of(run, key);
  object["objective"] =
      field_of(failed_in_a_cache(run) && before_run != nullptr ? *before_run : run, "objective");
  object.insert({{"metric", metric},
                 {"before", figure(before)},
                 {"after", figure(after)},
                 {"change", figure(share())},
                 {"uncertainty", figure(share() ? std::optional(uncertainty) : std::nullopt)},
                 {"verdict", name_of(verdict(threshold))},
                 {"before_config", config(before_run)},
                 {"after_config", config(after_run)}});
  return object;
}

std::vector<Change> find_changes(const Runs& before, Runs& after, const Warn& warn) {
  std::vector<std::string_view> also;
  for (const std::string_view key : {"kernel", "device", "set"})
    if (has_several(before, key) || has_several(after, key)) also.push_back(key);
  std::vector<Change> changes;
  std::map<std::string, std::map<std::string, std::size_t>>
      indices;  // By pairing key, and then by objective.
  const auto pair = [&](auto& run, auto side) {
    auto& by_objective = indices[pairing_key(run, also)];
    const bool serves_all = failed_in_a_cache(run) && !by_objective.empty();
    if (!serves_all && by_objective.try_emplace(objective_of(run), changes.size()).second)
      changes.push_back({.metric = metrics_of(run)[0]});
    for (const auto& [objective, index] : by_objective)
      if ((serves_all || objective == objective_of(run)) && is_newer(run, changes[index].*side))
        changes[index].*side = &run;
  };
  const auto befores = of_last_versions(before, also, "first", warn);
  const auto afters = of_last_versions(after, also, "second", warn);
  for (const bool failed : {false, true}) {
    for (const json::object* run : befores)
      if (failed_in_a_cache(*run) == failed) pair(*run, &Change::before_run);
    for (json::object* run : afters)
      if (failed_in_a_cache(*run) == failed) pair(*run, &Change::after_run);
  }
  for (Change& change : changes) {
    double first = 0, second = 0;
    if (change.before_run != nullptr)
      std::tie(change.before, first) = score_of(*change.before_run, change.metric);
    if (change.after_run != nullptr)
      std::tie(change.after, second) = score_of(*change.after_run, change.metric);
    change.uncertainty = 2 * std::hypot(first, second) * (1 + change.share().value_or(0));
  }
  return changes;
}

}  // namespace autotune::tuner
