#include "tuner/results/priors.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "tuner/measure/trial.hpp"
#include "tuner/problem/classes.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {
namespace {

constexpr std::size_t kCachedPriors = 3;

/// A dimension that a recording shares with a space.
struct SharedDimension {
  std::size_t recorded = 0;
  std::size_t own = 0;
  std::vector<std::optional<std::uint32_t>> indices;  ///< The space's index of each recorded value.
};

/// The key is equal for values that a table cannot tell apart: 1, 1.0, true and "1".
std::string match_key(const Value& value) {
  const Value plain = value.is_string() ? value_of_word(value.string()) : value;
  return plain.is_number() ? fmt::format("{}", plain.real()) : plain.macro();
}

std::vector<SharedDimension> shared_dimensions(const std::vector<Dimension>& recorded,
                                               const std::vector<Dimension>& own) {
  std::vector<SharedDimension> shared;
  for (std::size_t d = 0; d < own.size(); ++d) {
    auto match = std::ranges::find(recorded, own[d].name, &Dimension::name);
    if (match == recorded.end())
      match = std::ranges::find_if(recorded, [&](const Dimension& one) {
        return lower_case(one.name) == lower_case(own[d].name) &&
               std::ranges::count(own, one.name, &Dimension::name) == 0;
      });
    if (match == recorded.end()) continue;
    std::map<std::string, std::uint32_t> indices;
    for (std::uint32_t i = 0; i < own[d].values.size(); ++i) indices.emplace(match_key(own[d].values[i]), i);
    shared.push_back({static_cast<std::size_t>(match - recorded.begin()), d});
    for (const Value& value : match->values) {
      const auto found = indices.find(match_key(value));
      shared.back().indices.push_back(found != indices.end() ? std::optional(found->second) : std::nullopt);
    }
  }
  return shared;
}

/// The result is empty if no parameter is shared, or if no row that fits the space has a time.
Prior to_prior(const Recording& recording, const Space& space) {
  const std::vector<SharedDimension> shared = shared_dimensions(recording.dimensions, space.dimensions());
  if (shared.empty()) return {};
  Recording mapped;
  bool timed = false;
  Point point = space.default_point();
  for (const auto& row : recording.measurements) {
    const bool fits = std::ranges::all_of(shared, [&](const SharedDimension& dimension) {
      const auto index = dimension.indices[row.first[dimension.recorded]];
      if (index) point[dimension.own] = *index;
      return index.has_value();
    });
    if (fits) mapped.add(point, row.second);
    timed = timed || (fits && row.second.time);
  }
  return timed ? Prior(mapped.measurements.begin(), mapped.measurements.end()) : Prior();
}

}  // namespace

std::vector<Prior> file_priors(const std::vector<Recording>& recordings, const Space& space,
                               const Warn& warn) {
  std::vector<Prior> priors;
  for (const Recording& recording : recordings) {
    if (Prior prior = to_prior(recording, space); !prior.empty())
      priors.push_back(std::move(prior));
    else
      warn(fmt::format("{}: not used as a prior, since {}", recording.origin,
                       shared_dimensions(recording.dimensions, space.dimensions()).empty()
                           ? "it has no parameter's name in common with this space"
                           : "none of its timed configurations has values that this space has"));
  }
  return priors;
}

std::vector<Prior> cached_priors(History& history, const cache::TuningKey& key, const Binding& binding,
                                 const Space& space) {
  const Spec& spec = binding.spec();
  std::multimap<double, cache::TuningKey> by_distance;
  std::set<cache::TuningKey> seen;  // A tuning has a winner for each space.
  for (const cache::WinnerRecord& winner : history.winners())
    if (const auto sizes = parse_sizes(spec, winner.key.problem);
        sizes && winner.key != key && seen.insert(winner.key).second)
      by_distance.emplace(winner.remoteness(key) + doublings_between(*sizes, binding.sizes()), winner.key);

  std::vector<Prior> priors;
  for (const auto& entry : by_distance) {
    if (priors.size() == kCachedPriors) break;
    json::array trials;
    for (const Trial& trial : history.trials(entry.second))
      if (trial.time_ms.value_or(1) > 0)
        trials.push_back(json::object{{"config", config_json(spec, trial.config)},
                                      {"time_ms", number_or_null(trial.time_ms)}});
    if (trials.empty()) continue;
    if (Prior prior = to_prior(recording_of(trials, entry.second.problem), space); !prior.empty())
      priors.push_back(std::move(prior));
  }
  return priors;
}

}  // namespace autotune::tuner
