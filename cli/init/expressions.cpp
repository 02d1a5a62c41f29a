// Turns C++ arithmetic into expressions of a spec.
#include "base/fail.hpp"
#include "cli/init/draft.hpp"
#include "tuner/expr/expression.hpp"

namespace autotune::init {
namespace {

// Definitions may be circular, or double in length at each step.
constexpr int kMaxDepth = 12;
constexpr std::size_t kMaxTerms = 48, kMaxLength = 200;

/// The words of an expression that are `wanted`.
Strings words_in(std::string_view text, const auto& wanted) {
  Strings words = split(text, " (),+-*/%<>");
  std::erase_if(words, std::not_fn(wanted));
  return words;
}

std::optional<std::int64_t> evaluated(const std::string& arithmetic, const tuner::Names& names = {}) {
  try {
    return tuner::Expression(arithmetic, "", names).integer({});
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// A literal or a name. A name that the spec does not have is replaced by its value.
std::string operand(const Draft& draft, std::string_view token, Side side, int depth) {
  if (const auto literal = integer_literal(token)) return std::to_string(*literal);
  if (side == Side::host && draft.host.names.contains(token)) return draft.host.names.at(token);
  if (const auto knob = draft.knobs.find(token);
      knob != draft.knobs.end() &&
      (side == Side::kernel || draft.parsed.macros.contains(token) || !draft.host.values.contains(token)))
    return knob->second.type.empty() ? knob->second.name : "";
  if (side == Side::host) return draft.expression(definition(draft.host.values, token), side, depth);
  if (has(draft.sizes, token)) return std::string(token);
  if (const auto guessed = draft.guessed.find(token); guessed != draft.guessed.end()) return guessed->second;
  if (token == "warpSize") return "32";
  if (among(token, "blockDim.x blockDim.y blockDim.z"))
    return draft.block.at(static_cast<std::size_t>(token.back() - 'x'));
  if (const auto axis = static_cast<std::size_t>(token.back() - 'x');
      token.starts_with("gridDim.") && axis < draft.grid.size())
    return draft.grid[axis];
  for (const Definitions* kind : {&draft.parsed.macros, &draft.locals, &draft.parsed.variables})
    if (kind->contains(token)) return draft.expression(kind->at(token), side, depth);
  return {};
}

std::string size_of_type(const Draft& draft, const Tokens& written, Side side) {
  if (const std::string name = joined(written, " "); side == Side::host && draft.host.names.contains(name))
    return "sizeof(" + draft.host.names.at(name) + ")";
  const Variable declared = draft.resolved(parse_variable(written));
  return declared.pointers > 0 ? "" : draft.type_size(declared.type);
}

/// A constant of a class or a namespace, unless it may follow what the spec sets.
std::string member_constant(const Draft& draft, const Tokens& name) {
  Tokens parts = name;
  for (std::size_t known = 0; known != parts.size();) {
    known = parts.size();
    for (const Definitions* kind :
         {&draft.parsed.macros, &draft.parsed.aliases, &draft.parsed.structs, &draft.parsed.variables})
      parts = closure(parts, *kind);
  }
  const auto is_set = [&](std::string_view part) { return draft.knobs.contains(part); };
  return draft.compiled_constant && std::ranges::none_of(parts, is_set)
             ? draft.compiled_constant(joined(name, ""))
             : "";
}

/// A call of sizeof, min or max, of a division that rounds up under one of its usual names, or of a macro.
std::string call(const Draft& draft, std::string_view function, Tokens list, Side side, int depth) {
  if (function == "sizeof") return size_of_type(draft, list, side);
  std::string name = lower_case(function);
  std::erase(name, '_');
  if (const std::size_t slash = find_outside(list, 0, "/");
      among(name, "ceil ceilf") && at(list, slash) == "/") {
    list[slash] = ",";
    for (std::string_view& token : list)
      if (const std::size_t point = token.find('.');
          point != std::string::npos && among(token.substr(point), ". .f .0 .0f"))
        token = token.substr(0, point);
    name = "ceildiv";
  }
  if (among(name, "ceildiv cdiv divup idivup divceil divroundup")) name = "ceil_div";
  if (among(name, "nextpow2 nextpowerof2 nextpoweroftwo")) name = "next_pow2";
  if (!among(name, "ceil_div min max next_pow2"))
    return draft.expression(draft.parsed.expanded(function, list), side, depth);
  Strings arguments;
  for (const Tokens& item : split_list(list)) arguments.push_back(bare(draft.expression(item, side, depth)));
  if (arguments.size() != (name == "next_pow2" ? 1 : 2) || has(arguments, "")) return {};
  return name + "(" + joined(arguments, ", ") + ")";
}

/// `a < b ? c : d`, whose "?" is at the index `mark`.
std::string choice(const Draft& draft, const Tokens& tokens, std::size_t mark, Side side, int depth) {
  const Tokens test =
      tokens[0] == "(" && partner(tokens, 0) + 1 == mark ? inside(tokens, 0) : slice(tokens, 0, mark);
  const std::size_t sign = find_outside(test, 0, "< <= > >= == !="), colon = find_outside(tokens, mark, ":");
  Strings parts;
  for (const Tokens& part : {slice(tokens, mark + 1, colon), slice(test, 0, sign), slice(test, sign + 1),
                             slice(tokens, colon + 1)})
    parts.push_back(draft.expression(part, side, depth));
  return has(parts, "")
             ? ""
             : fmt::format("({} if {} {} {} else {})", parts[0], parts[1], test[sign], parts[2], parts[3]);
}

}  // namespace

std::string bare(std::string expression) {
  if (!expression.starts_with('(')) return expression;
  int depth = 0;
  for (std::size_t i = 0; i + 1 < expression.size(); ++i) {
    depth += expression[i] == '(' ? 1 : expression[i] == ')' ? -1 : 0;
    if (depth == 0) return expression;
  }
  return expression.substr(1, expression.size() - 2);
}

std::string Draft::expression(const Tokens& tokens, Side side, int depth) const {
  if (++depth > kMaxDepth || tokens.size() > kMaxTerms) return {};
  if (const std::size_t mark = find_outside(tokens, 0, "?"); at(tokens, mark) == "?")
    return choice(*this, tokens, mark, side, depth);
  std::string text;
  bool product = true;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == "std" && at(tokens, i + 1) == "::") i += 2;
    const std::string token(at(tokens, i));
    const bool divides = among(at(tokens, i - 1), "/ %");
    std::string word;
    if (among(token, "+ - * / % << >")) {
      if (i + 1 == tokens.size() || (token == ">" && tokens[++i] != ">")) return {};
      product &= token == "*";
      text += token == ">" ? " >> " : token == "/" ? " // " : i == 0 ? token : " " + token + " ";
      continue;
    }
    if (token == "(") {
      word = expression(inside(tokens, i), side, depth);
      i = partner(tokens, i);
    } else if (at(tokens, i + 1) == "(") {
      word = call(*this, token, inside(tokens, i + 1), side, depth);
      i = partner(tokens, i + 1);
    } else if (at(tokens, i + 1) == "::") {
      const std::size_t first = i;
      while (at(tokens, i + 1) == "::") i += 2;
      word = at(tokens, i + 1) == "(" ? "" : member_constant(*this, slice(tokens, first, i + 1));
    } else {
      word = operand(*this, token, side, depth);
    }
    if (word.empty() || text.size() + word.size() > kMaxLength) return {};
    text += divides && word.find('*') != std::string::npos ? "(" + bare(word) + ")" : word;
  }
  return product ? text : "(" + text + ")";
}

std::string Draft::invariant(const Tokens& tokens, Side side) const {
  const std::string text = expression(tokens, side);
  return parameters_in(text).empty() ? text : "";
}

std::optional<std::int64_t> Draft::number(const Tokens& tokens, Side side) const {
  return evaluated(expression(tokens, side));
}

std::optional<std::int64_t> Draft::at_sample_sizes(std::string_view text) const {
  tuner::Names names;
  for (const std::string& size : sizes) names.emplace(size, tuner::Expression(1024));
  return evaluated(std::string(text), names);
}

Strings Draft::parameters_in(std::string_view text) const {
  return words_in(
      text, [&](const std::string& word) { return std::ranges::count(params, word, &SpecLine::key) > 0; });
}

Strings Draft::sizes_in(std::string_view text) const {
  return words_in(text, [&](const std::string& word) { return has(sizes, word); });
}

bool Draft::follows_sizes(std::string_view text) const {
  const auto is_bound = [&](const std::string& size) {
    return std::ranges::any_of(host.names, [&](const auto& name) { return name.second == size; });
  };
  return !text.empty() &&
         (sizes.empty() || (!sizes_in(text).empty() && std::ranges::all_of(sizes, is_bound)));
}

}  // namespace autotune::init
