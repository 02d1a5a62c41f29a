#include "jit/source/constants.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

/// The initialiser of the name at `name`, if it is made of literals alone. Any other may differ from place to
/// place, as `blockDim.x` does, and is then no setting.
Tokens literal_value(const Tokens& tokens, std::size_t name) {
  Tokens value;
  if (name + 2 >= tokens.size() || !is_any_of(tokens[name + 1], {"=", "{"})) return {};
  for (std::size_t i = name + 2; i < tokens.size(); ++i) {
    if (is_any_of(tokens[i], {";", ",", "}"})) return value;
    if (is_any_of(tokens[i], {"=", "{"}) ||
        (is_identifier(tokens[i]) && !is_any_of(tokens[i], {"true", "false"})))
      break;
    value.push_back(tokens[i]);
  }
  return {};
}

}  // namespace

Macros override_constants(const Declaration& declared, const Macros& parameters, Edits& edits) {
  const Tokens& tokens = declared.tokens;
  const Tokens& own = declared.template_parameters;
  Macros overridden;
  std::string_view opened_by;  // The keyword by which the present statement declares constants.
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (is_any_of(tokens[i], {"const", "constexpr", "enum"})) opened_by = tokens[i];
    if (is_any_of(tokens[i], {";", "(", "<", "}"}) || (tokens[i] == "{" && opened_by != "enum"))
      opened_by = {};
    const auto macro = opened_by.empty() ? parameters.end() : parameters.find(tokens[i]);
    if (macro == parameters.end() || std::find(own.begin(), own.end(), tokens[i]) != own.end()) continue;
    const Tokens value = literal_value(tokens, i);
    if (value.empty()) continue;
    const auto& [name, definition] = *macro;
    edits.insert_before(tokens[i], retiring(name));
    edits.replace(text_of(value),
                  std::string(name.data() + name.size(), definition.data() + definition.size()));
    overridden.insert(*macro);
  }
  return overridden;
}

}  // namespace autotune::jit
