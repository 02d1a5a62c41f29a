#include "tuner/formats/readers.hpp"
#include "tuner/formats/toml_shape.hpp"

// toml++ asserts things that bad input such as "[?]" breaks, just before it reports that input. With NDEBUG
// it would let the compiler assume them.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include <algorithm>

namespace autotune::tuner {
namespace {

/// A date or a time becomes null, which no key accepts.
json::value json_of(const toml::node& node, Document::Lines& lines) {
  lines.own = node.source().begin.line;
  if (const auto* integer = node.as_integer()) return std::int64_t{integer->get()};
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* truth = node.as_boolean()) return truth->get();
  if (const auto* text = node.as_string()) return json::string(text->get());
  if (const toml::array* array = node.as_array()) {
    json::array items;
    for (const toml::node& item : *array) items.push_back(json_of(item, lines.inner.emplace_back()));
    return items;
  }
  if (!node.is_table()) return nullptr;
  std::vector<std::pair<std::string_view, const toml::node*>> members;
  for (const auto& member : *node.as_table()) members.emplace_back(member.first.str(), &member.second);
  std::ranges::sort(members, std::less<>(), [](const auto& member) { return member.second->source().begin; });
  json::object object;
  for (const auto& [key, value] : members) object[key] = json_of(*value, lines.inner.emplace_back());
  return object;
}

}  // namespace

Document parse_toml(const std::string& text, const std::string& file) {
  check_toml_shape(text, file);
  try {
    Document document{file};
    document.root = json_of(toml::parse(text), document.lines);
    document.lines.own = 0;
    return document;
  } catch (const toml::parse_error& error) {
    fail_input("{}:{}:{}: {}", file, error.source().begin.line, error.source().begin.column,
               error.description());
  }
}

}  // namespace autotune::tuner
