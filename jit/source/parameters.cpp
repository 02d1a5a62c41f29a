#include "jit/source/parameters.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "jit/source/macros.hpp"

namespace autotune::jit {
namespace {

bool asks_if_defined(const Tokens& tokens, std::size_t index) {
  return among(at(tokens, index - 1), "defined ifdef ifndef elifdef elifndef") ||
         (at(tokens, index - 1) == "(" && at(tokens, index - 2) == "defined");
}

bool reads_value(const Directive& directive, std::string_view name) {
  for (std::size_t i = among(directive.kind(), "define undef") ? 3 : 2; i < directive.tokens.size(); ++i)
    if (directive.tokens[i] == name && !asks_if_defined(directive.tokens, i)) return true;
  return false;
}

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

bool is_floating(std::string_view number) {
  return is_number(number) &&
         lower_case(number).find_first_of(matches(number, "0x* 0X*") ? ".p" : ".e") != std::string::npos;
}

/// `value`, which is a plain number, in the type of the source's own `definition`.
std::string in_type_of(const Tokens& definition, std::string value) {
  const bool is_fraction = is_floating(value.substr(value.starts_with('-') ? 1 : 0));
  const bool has_fraction = std::ranges::any_of(definition, is_floating);
  const auto is_type = [](std::string_view word) {
    return matches(word, "float double long unsigned static_cast *_t");
  };
  if (std::ranges::any_of(definition, is_identifier) &&
      (has_fraction || (!is_fraction && std::ranges::any_of(definition, is_type)) ||
       has_any(definition, "float double")))
    return fmt::format("static_cast<decltype(+({}))>({})", line_of(definition), value);
  bool is_double = false, is_unsigned = false;
  std::ptrdiff_t longs = 0;
  for (const std::string_view token : definition) {
    const std::string literal = is_number(token) ? lower_case(token) : "";
    is_double |= is_floating(literal) && !literal.ends_with('f');
    is_unsigned |= literal.find('u') != std::string::npos;
    longs = std::max(longs, std::ranges::count(literal, 'l'));
  }
  if (has_fraction) return value + (is_fraction ? "" : ".0") + (is_double ? "" : "f");
  return is_fraction ? value
                     : value + (is_unsigned ? "U" : "") + std::string(static_cast<std::size_t>(longs), 'L');
}

std::string error_line(std::string_view name, std::string_view cause) {
  return fmt::format("#error the parameter {} is ambiguous: {}\n", name, cause);
}

/// The conditions that make the macros of `switches_of`, by the macro's name.
std::multimap<std::string_view, const Directive*> switches_in(const std::vector<Directive>& directives) {
  std::multimap<std::string_view, const Directive*> switches;
  for (std::size_t i = 0; i + 1 < directives.size(); ++i) {
    const Directive &test = directives[i], &next = directives[i + 1];
    if (!test.is_condition() || guards_default(directives, i)) continue;
    const bool demands = next.kind() == "error" && (test.kind() == "ifndef" || has(test.tokens, "!"));
    for (std::size_t j = 2; j < test.tokens.size() && !demands; ++j)
      if (const std::string_view name = test.tokens[j]; asks_if_defined(test.tokens, j) &&
                                                        !reads_value(test, name) &&
                                                        !(next.is_condition() && reads_value(next, name)))
        switches.emplace(name, &test);
  }
  return switches;
}

}  // namespace

std::set<std::string> switches_of(const Sources& sources) {
  std::set<std::string> names;
  for (const SourceFile& file : sources.files) {
    std::vector<Directive> directives;
    for (Tokens& piece : split_at_directives(file.text))
      if (piece[0] == "#") directives.push_back({std::move(piece)});
    for (const auto& entry : switches_in(directives)) names.emplace(entry.first);
  }
  return names;
}

ParameterUses::ParameterUses(const std::vector<Outline>& files, const DeviceCode& code, const Words& names,
                             std::string_view kernel) {
  for (const std::string_view name : names) uses_[name];
  for (const Tokens& tokens : split_at_directives(kernel))
    for (const std::string_view token : tokens)
      if (uses_.contains(token)) uses_[token].has_value = true;
  for (const Outline& file : files) {
    note(file);
    for (const Declaration& declared : file.declarations) note(declared, code, false);
  }
  for (const auto& [name, use] : uses_)
    if (use.undefined || !use.constants.empty()) retired_.insert(name);
}

void ParameterUses::note(const Outline& file) {
  for (const auto& [name, test] : switches_in(file.directives))
    if (uses_.contains(name) && uses_[name].switched == nullptr) uses_[name].switched = test;
  for (const Directive& directive : file.directives) {
    for (const std::string_view token : directive.tokens)
      if (uses_.contains(token)) uses_[token].has_value |= reads_value(directive, token);
    const auto use = uses_.find(directive.subject());
    if (use == uses_.end()) continue;
    use->second.undefined |= directive.kind() == "undef";
    if (directive.kind() == "define") use->second.definitions.push_back(Macro(directive.tokens).body);
  }
}

void ParameterUses::note(const Declaration& declared, const DeviceCode& code, bool is_member) {
  const Tokens& tokens = declared.tokens;
  const bool stays = !code.left_out.contains(&declared);
  std::map<std::string_view, bool> defines;  // For each parameter that it reads, whether it defines that too.
  std::string_view opened_by;                // The keyword by which the present statement declares constants.
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (among(tokens[i], "const constexpr enum")) opened_by = tokens[i];
    if (among(tokens[i], "; ( < }") || (tokens[i] == "{" && opened_by != "enum")) opened_by = {};
    const auto use = uses_.find(tokens[i]);
    if (use == uses_.end() || has(declared.template_parameters, tokens[i])) continue;
    use->second.has_value = true;
    Tokens value = opened_by.empty() ? Tokens() : literal_value(tokens, i);
    if (!among(at(tokens, i - 1), ". :")) defines[tokens[i]] |= !value.empty();
    if (value.empty() || !stays || !declared.members.empty()) continue;
    const bool is_global = !is_member && declared.kind != Declaration::Kind::function;
    use->second.constants.push_back({&declared, tokens[i], std::move(value), is_global});
  }
  for (const auto& [name, has_own] : defines)
    uses_[name].read_elsewhere |= stays && !is_member && !has_own && declared.members.empty();
  for (const Declaration& member : declared.members)
    if (stays) note(member, code, true);
}

std::string ParameterUses::adapt(std::string_view prelude) const {
  Edits edits(prelude);
  for (const Tokens& line : split_at_directives(prelude)) {
    const auto found = uses_.find(at(line, 2));
    if (at(line, 1) != "define" || line.size() < 4 || found == uses_.end()) continue;
    const Use& use = found->second;
    const std::string_view value = text_of(slice(line, 3));
    if (use.switched != nullptr && !use.has_value && among(value, "0 false")) {
      edits.replace(text_of(line), fmt::format("#undef {}", line[2]));
    } else if (to_number<double>(value) && !is_identifier(value) && !use.definitions.empty()) {
      edits.replace(value, in_type_of(use.definitions.front(), std::string(value)));
    }
  }
  return edits.apply();
}

void ParameterUses::edit(const Directive& directive, const Macros& macros, Edits& edits) const {
  const std::string_view line = text_of(directive.tokens), name = directive.subject();
  for (const auto& [switched, use] : uses_)
    if (use.switched == &directive && macros.contains(switched) && macros.at(switched).ends_with(" false"))
      edits.insert_before(line, error_line(switched,
                                           "it is false, and the source asks whether it is defined but reads "
                                           "its value too. Test it with #if"));
  const auto macro = macros.find(name);
  if (macro == macros.end() || !among(directive.kind(), "define undef")) return;
  const Use& use = uses_.at(name);
  if (directive.kind() == "undef") return edits.replace(line, lines_to_retire(name));
  const Tokens own = Macro(directive.tokens).body;
  if (use.undefined && own != use.definitions.front())
    edits.replace(line, error_line(name, "the source gives it several values in turn. Rename one of them"));
  else if (std::ranges::any_of(own, is_floating) !=
               std::ranges::any_of(use.definitions.front(), is_floating) ||
           in_type_of(own, "1").ends_with('f') != in_type_of(use.definitions.front(), "1").ends_with('f'))
    edits.replace(
        line,
        error_line(name, "the source defines it with several types. Give each of them a name of its own"));
  else
    edits.replace(line, use.undefined
                            ? fmt::format("#undef autotune_retired_{}\n", name) + lines_to_restore({*macro})
                            : "");
}

void ParameterUses::override_constants(const Declaration& declared, const Macros& macros,
                                       Edits& edits) const {
  for (const auto& [name, use] : uses_) {
    const auto macro = macros.find(name);
    const bool has_global = std::ranges::any_of(use.constants, &Constant::is_global);
    for (const Constant& constant : use.constants) {
      if (constant.declared != &declared || macro == macros.end()) continue;
      // Two in the same namespace must stand in different branches of an #if.
      const Constant& first = use.constants.front();
      const bool rivals =
          line_of(constant.value) != line_of(first.value) &&
          !(constant.is_global && first.is_global && declared.namespaces == first.declared->namespaces);
      if (rivals || (use.read_elsewhere && !has_global))
        edits.insert_before(
            constant.name,
            error_line(
                name,
                rivals ? "another constant of that name has another value. Rename one of the two"
                       : "this constant has its name, and so has a macro elsewhere. Rename one of the two"));
      edits.insert_before(constant.name, lines_to_retire(name));
      edits.replace(text_of(constant.value), std::string(macro->first.end(), macro->second.end()));
    }
  }
}

Macros declared_in(const Declaration& declared, const Macros& macros) {
  Macros own;
  const Tokens& tokens = declared.tokens;
  for (std::size_t i = 1; i < tokens.size(); ++i)
    if (const auto macro = macros.find(tokens[i]); macro != macros.end()) {
      const std::string_view before = tokens[i - 1], after = at(tokens, i + 1);
      if ((after == "=" && at(tokens, i + 2) != "=") || before == "." ||
          (before == ">" && among(after, "( {")) ||
          (is_identifier(before) && !among(before, "return case else const sizeof new") &&
           among(after, "; , ) [")))
        own.insert(*macro);
    }
  return own;
}

}  // namespace autotune::jit
