#include "runtime/conversions.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace autotune::runtime {
namespace {

namespace json = tuner::json;

constexpr std::size_t kMostLevels = 30;  // The JSON text of the spec must still parse.

json::value json_of(const Setting& setting, const std::string& key, std::size_t level) {
  if (level > kMostLevels) fail_input("{}: it is nested more than {} deep", key, kMostLevels);
  const auto convert = [&]<class T>(const T& held) -> json::value {
    if constexpr (std::is_same_v<T, Setting::List>) {
      json::array items;
      for (const Setting& item : held.items) items.push_back(json_of(item, key, level + 1));
      return items;
    } else if constexpr (std::is_same_v<T, Setting::Table>) {
      json::object members;
      for (std::size_t i = 0; i < held.keys.size(); ++i)
        members[held.keys[i]] = json_of(held.values.at(i), key, level + 1);
      return members;
    } else if constexpr (std::is_same_v<T, std::string>) {
      return json::string(held);
    } else {
      if (!std::isfinite(static_cast<double>(held))) fail_input("{}: {} is no finite number", key, held);
      return held;
    }
  };
  return std::visit(convert, setting.value);
}

}  // namespace

json::object to_keys(const std::vector<std::pair<std::string, Setting>>& settings) {
  json::value keys = json::object();
  for (const auto& [key, setting] : settings) {
    const std::vector<std::string> names = split(key, ".");
    if (names.empty()) fail_input("a key of a spec cannot be empty");
    json::value value = json_of(setting, key, names.size()), *place = &keys;
    for (const std::string& name : names) {
      if (place->is_null()) place->emplace_object();
      if (!place->is_object()) fail_input("{}: '{}' lies within a value that is no table", key, name);
      place = &place->get_object()[name];
    }
    *place = std::move(value);
  }
  return std::move(keys.get_object());
}

}  // namespace autotune::runtime
