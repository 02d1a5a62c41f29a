#pragma once

#include <boost/json/value.hpp>

#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

namespace json = boost::json;

/// Throws an input Error with the line and column of a mistake. Comments, trailing commas and strings
/// in another encoding than UTF-8 are accepted.
json::value parse_json(std::string_view text, std::string_view file);

/// The same, but null in place of the Error.
json::value json_or_null(std::string_view text);

json::value number_or_null(std::optional<double> number);

/// As JSON text, with numbers written the short way: 0.25, not 2.5E-1.
std::string json_text(const json::value& value);

json::value to_json(const Value& value);

/// Empty for null and for an object.
std::optional<Value> from_json(const json::value& value);

json::object settings_json(const Settings& settings);
json::object config_json(const Spec& spec, const Config& config);
json::object sizes_json(const Spec& spec, const Sizes& sizes);

// The texts of the last two, under which the cache stores a configuration and a problem.
inline std::string config_key(const Spec& spec, const Config& config) {
  return json_text(config_json(spec, config));
}
inline std::string sizes_key(const Spec& spec, const Sizes& sizes) {
  return json_text(sizes_json(spec, sizes));
}

// These read such a text. They are empty if it does not fit the spec.
std::optional<Config> parse_config(const Spec& spec, std::string_view text);
std::optional<Sizes> parse_sizes(const Spec& spec, std::string_view text);

}  // namespace autotune::tuner
