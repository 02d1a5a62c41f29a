#include "jit/source/constants.hpp"

#include "base/text.hpp"

namespace autotune::jit {
namespace {

/// The initialiser of the name at the index `name`, if it is made of literals alone. Any other may differ
/// from place to place, as `blockDim.x` does, so a parameter must not replace it.
Tokens literal_value(const Tokens& tokens, std::size_t name) {
  if (!among(at(tokens, name + 1), "= {")) return {};
  for (std::size_t i = name + 2; i < tokens.size(); ++i) {
    if (among(tokens[i], "; , }")) return slice(tokens, name + 2, i);
    if (among(tokens[i], "= {") || (is_identifier(tokens[i]) && !among(tokens[i], "true false"))) break;
  }
  return {};
}

}  // namespace

Macros override_constants(const Declaration& declared, const Macros& parameters, Edits& edits) {
  const Tokens& tokens = declared.tokens;
  Macros overridden;
  std::string_view opened_by;  // The keyword by which the present statement declares constants.
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (among(tokens[i], "const constexpr enum")) opened_by = tokens[i];
    if (among(tokens[i], "; ( < }") || (tokens[i] == "{" && opened_by != "enum")) opened_by = {};
    const auto macro = opened_by.empty() ? parameters.end() : parameters.find(tokens[i]);
    if (macro == parameters.end() || has(declared.template_parameters, tokens[i])) continue;
    const Tokens value = literal_value(tokens, i);
    if (value.empty()) continue;
    const auto& [name, definition] = *macro;
    edits.insert_before(tokens[i], lines_to_retire(name));
    edits.replace(text_of(value), std::string(name.end(), definition.end()));
    overridden.insert(*macro);
  }
  return overridden;
}

}  // namespace autotune::jit
