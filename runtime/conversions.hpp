#pragma once

#include <autotune/autotune.hpp>

#include "tuner/formats/load.hpp"
#include "tuner/problem/json_values.hpp"

// Between the public types and the tuner's.
namespace autotune::runtime {

inline tuner::Sizes to_sizes(const tuner::Spec& spec, const Problem& problem) {
  return tuner::choose_sizes(spec, {problem.begin(), problem.end()});
}

inline Problem to_problem(const tuner::Spec& spec, std::span<const std::int64_t> sizes) {
  Problem problem;
  for (std::size_t i = 0; i < sizes.size(); ++i) problem[spec.size_names[i]] = sizes[i];
  return problem;
}

inline Values::mapped_type to_public(const tuner::Value& value) {
  switch (value.kind()) {
    case tuner::Value::Kind::integer: return value.integer();
    case tuner::Value::Kind::boolean: return value.truth();
    case tuner::Value::Kind::real: return value.real();
    default: return value.macro();
  }
}

inline Values to_values(const tuner::Spec& spec, const tuner::Config& config) {
  Values values;
  for (std::size_t i = 0; i < config.size(); ++i)
    values.emplace(spec.parameters[i].name, to_public(config[i]));
  return values;
}

inline tuner::Settings to_settings(const Values& values) {
  tuner::Settings settings;
  for (const auto& [name, value] : values)
    settings.emplace_back(name, std::visit([](const auto& held) { return tuner::Value(held); }, value));
  return settings;
}

/// The keys of a SpecBuilder, as a JSON spec has them.
tuner::json::object to_keys(const std::vector<std::pair<std::string, Setting>>& settings);

}  // namespace autotune::runtime
