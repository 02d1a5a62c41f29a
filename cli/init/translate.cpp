// C++ arithmetic as expressions of a spec.
#include "base/fail.hpp"
#include "cli/init/plan.hpp"
#include "tuner/expr/expression.hpp"

namespace autotune::tuner::draft {
namespace {

// Definitions may be circular, or double in length at each step.
constexpr int kMaxDepth = 12;
constexpr std::size_t kMaxTerms = 48, kMaxLength = 200;

Tokens words_of(std::string_view expression) { return split(expression, " (),+-*/%<>"); }

std::string operand(const Plan& plan, const std::string& token, Side side, int depth) {
  if (const auto literal = integer_literal(token)) return std::to_string(*literal);
  if (const auto bound = plan.host.names.find(token); side == Side::host && bound != plan.host.names.end())
    return bound->second;
  if (const auto knob = plan.knobs.find(token);
      knob != plan.knobs.end() &&
      (side == Side::kernel || plan.outline.macros.contains(token) || !plan.host.values.contains(token)))
    return knob->second.type.empty() ? knob->second.name : "";
  if (side == Side::host) return plan.translate(definition(plan.host.values, token), side, depth);
  if (has(plan.sizes, token)) return token;
  if (token == "warpSize") return "32";
  if (among(token, "blockDim.x blockDim.y blockDim.z"))
    return plan.block.at(static_cast<std::size_t>(token.back() - 'x'));
  for (const Definitions* kind : {&plan.outline.macros, &plan.locals, &plan.outline.variables})
    if (kind->contains(token)) return plan.translate(kind->at(token), side, depth);
  return {};
}

std::string size_of_type(const Plan& plan, const Tokens& written, Side side) {
  if (const auto bound = plan.host.names.find(joined(written, " "));
      side == Side::host && bound != plan.host.names.end())
    return "sizeof(" + bound->second + ")";
  const Declaration declared = plan.resolved(parse_declaration(written));
  return declared.pointers > 0 ? "" : plan.type_size(declared.type);
}

std::string call(const Plan& plan, std::string name, Tokens list, Side side, int depth) {
  if (name == "sizeof") return size_of_type(plan, list, side);
  name = lower_case(name);
  std::erase(name, '_');
  if (const std::size_t slash = find_outside(list, 0, "/");
      among(name, "ceil ceilf") && at(list, slash) == "/") {
    list[slash] = ",";
    for (std::string& token : list)
      if (const std::size_t point = token.find('.');
          point != std::string::npos && among(token.substr(point), ". .f .0 .0f"))
        token.resize(point);
    name = "ceildiv";
  }
  if (among(name, "ceildiv cdiv divup idivup divceil divroundup")) name = "ceil_div";
  Tokens arguments;
  for (const Tokens& item : split_list(list)) arguments.push_back(bare(plan.translate(item, side, depth)));
  if (!among(name, "ceil_div min max") || arguments.size() != 2 || has(arguments, "")) return {};
  return name + "(" + joined(arguments, ", ") + ")";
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

std::string Plan::translate(const Tokens& tokens, Side side, int depth) const {
  if (++depth > kMaxDepth || tokens.size() > kMaxTerms) return {};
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
      word = translate(inside(tokens, i), side, depth);
      i = partner(tokens, i);
    } else if (at(tokens, i + 1) == "(") {
      word = call(*this, token, inside(tokens, i + 1), side, depth);
      i = partner(tokens, i + 1);
    } else {
      word = operand(*this, token, side, depth);
    }
    if (word.empty() || text.size() + word.size() > kMaxLength) return {};
    text += divides && word.find('*') != std::string::npos ? "(" + bare(word) + ")" : word;
  }
  return product ? text : "(" + text + ")";
}

std::string Plan::invariant(const Tokens& tokens, Side side) const {
  const std::string text = translate(tokens, side);
  return parameters_in(text).empty() ? text : "";
}

std::optional<std::int64_t> Plan::number(const Tokens& tokens, Side side) const {
  try {
    return Expression(translate(tokens, side), "", {}).integer({});
  } catch (const Error&) {
    return std::nullopt;
  }
}

Tokens Plan::parameters_in(std::string_view expression) const {
  Tokens words = words_of(expression);
  std::erase_if(words, [&](const std::string& word) {
    return std::none_of(params.begin(), params.end(), [&](const Entry& entry) { return entry.key == word; });
  });
  return words;
}

Tokens Plan::sizes_in(std::string_view expression) const {
  Tokens words = words_of(expression);
  std::erase_if(words, [&](const std::string& word) { return !has(sizes, word); });
  return words;
}

bool Plan::follows_sizes(std::string_view expression) const {
  const auto is_bound = [&](const std::string& size) {
    return std::any_of(host.names.begin(), host.names.end(),
                       [&](const auto& name) { return name.second == size; });
  };
  return !expression.empty() && (sizes.empty() || (!sizes_in(expression).empty() &&
                                                   std::all_of(sizes.begin(), sizes.end(), is_bound)));
}

}  // namespace autotune::tuner::draft
