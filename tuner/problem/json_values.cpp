#include "tuner/problem/json_values.hpp"

#include <algorithm>
#include <boost/json.hpp>

#include "base/fail.hpp"

namespace autotune::tuner {
namespace {

json::parse_options lenient() {
  json::parse_options options;
  options.allow_comments = options.allow_trailing_commas = options.allow_invalid_utf8 = true;
  return options;
}

/// The members of a JSON object that `names` lists, in that order.
std::optional<std::vector<Value>> members_named(std::string_view text,
                                                const std::vector<std::string>& names) {
  const json::value object = json_or_null(text);
  if (!object.is_object()) return std::nullopt;
  std::vector<Value> values;
  for (const std::string& name : names) {
    const json::value* member = object.get_object().if_contains(name);
    const auto value = member != nullptr ? from_json(*member) : std::nullopt;
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

}  // namespace

json::value parse_json(std::string_view text, std::string_view file) {
  json::parser parser({}, lenient());
  json::error_code error;
  const std::size_t read = parser.write(text, error);
  if (!error) return parser.release();
  // For some mistakes Boost 1.81 returns a count that is no place in the text.
  if (read > text.size()) fail_input("{}: not valid JSON: {}", file, error.message());
  const std::string_view before = text.substr(0, read);
  const bool not_finite = text.substr(read).starts_with("NaN") || text.substr(read).starts_with("Infinity");
  fail_input("{}:{}:{}: not valid JSON: {}", file, std::ranges::count(before, '\n') + 1,
             read - (before.rfind('\n') + 1) + 1,
             not_finite ? "it has no NaN or Infinity; write null" : error.message());
}

json::value json_or_null(std::string_view text) {
  json::error_code ignored;
  return json::parse(text, ignored, {}, lenient());
}

json::value number_or_null(std::optional<double> number) {
  return number ? json::value(*number) : json::value();
}

std::string json_text(const json::value& value) {
  if (value.is_double()) return std::isfinite(value.get_double()) ? Value(value.get_double()).repr() : "null";
  std::string text;
  const auto add = [&](const std::string& item) { text += (text.empty() ? "" : ",") + item; };
  if (const json::array* array = value.if_array()) {
    for (const json::value& item : *array) add(json_text(item));
    return "[" + text + "]";
  }
  if (const json::object* object = value.if_object()) {
    for (const auto& member : *object) add(json::serialize(member.key()) + ":" + json_text(member.value()));
    return "{" + text + "}";
  }
  return json::serialize(value);
}

json::value to_json(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::integer: return value.integer();
    case Value::Kind::boolean: return value.truth();
    case Value::Kind::real: return value.real();
    case Value::Kind::string: return json::string(value.string());
    default: break;
  }
  json::array items;
  for (const Value& item : value.list()) items.push_back(to_json(item));
  return items;
}

std::optional<Value> from_json(const json::value& value) {
  if (value.is_int64()) return value.get_int64();
  if (value.is_number()) return value.to_number<double>();
  if (value.is_bool()) return value.get_bool();
  if (value.is_string()) return std::string(value.get_string());
  if (!value.is_array()) return std::nullopt;
  Value::List items;
  for (const json::value& item : value.get_array()) {
    const auto converted = from_json(item);
    if (!converted) return std::nullopt;
    items.push_back(*converted);
  }
  return items;
}

json::object config_json(const Spec& spec, const Config& config) {
  json::object object;
  for (std::size_t i = 0; i < config.size(); ++i) object[spec.parameters[i].name] = to_json(config[i]);
  return object;
}

json::object settings_json(const Settings& settings) {
  json::object object;
  for (const auto& [name, value] : settings) object[name] = to_json(value);
  return object;
}

json::object sizes_json(const Spec& spec, const Sizes& sizes) {
  json::object object;
  for (std::size_t i = 0; i < sizes.size(); ++i) object[spec.size_names[i]] = sizes[i];
  return object;
}

std::optional<Config> parse_config(const Spec& spec, std::string_view text) {
  return members_named(text, mapped(spec.parameters, &Parameter::name));
}

std::optional<Sizes> parse_sizes(const Spec& spec, std::string_view text) {
  const auto values = members_named(text, spec.size_names);
  if (!values) return std::nullopt;
  Sizes sizes;
  for (const Value& value : *values) {
    if (!value.is_integer()) return std::nullopt;
    sizes.push_back(value.integer());
  }
  return sizes;
}

}  // namespace autotune::tuner
