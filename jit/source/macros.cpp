#include "jit/source/macros.hpp"

#include "base/text.hpp"

namespace autotune::jit {
namespace {

// Macros may double in length at each step, and calls may nest.
constexpr std::size_t kMostSteps = 20'000, kDeepestMacros = 256;
constexpr int kDeepestCalls = 64;

std::string quoted_line(const Tokens& tokens) {
  std::string text = "\"";
  for (const char c : line_of(tokens)) text += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return text + '"';
}

}  // namespace

Macro::Macro(const Tokens& directive)
    : takes_arguments(at(directive, 3) == "(" && touches(directive[2], directive[3])),
      body(with_whole_numbers(slice(directive, takes_arguments ? past(directive, 3) : 3))) {
  if (!takes_arguments) return;
  const Tokens list = inside(directive, 3);
  std::ranges::copy_if(list, std::back_inserter(parameters), is_identifier);
  variadic = has(list, ".");
  if (variadic && !is_identifier(at(list, index_of(list, ".") - 1))) parameters.emplace_back("__VA_ARGS__");
}

Tokens with_whole_numbers(const Tokens& parts) {
  Tokens tokens;
  for (const std::string_view part : parts) {
    const std::string_view last = at(tokens, tokens.size() - 1);
    const bool goes_on = is_number(last) && (part == "." || is_identifier_char(part[0]) ||
                                             (among(part, "+ -") && matches(last, "*e *E *p *P")));
    if (touches(last, part) && (goes_on || (last == "." && is_number(part))))
      tokens.back() = {last.begin(), part.end()};
    else
      tokens.push_back(part);
  }
  return tokens;
}

std::string line_of(const Tokens& tokens) {
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i)
    text.append(i == 0 || touches(tokens[i - 1], tokens[i]) ? "" : " ").append(tokens[i]);
  return text;
}

std::optional<Tokens> Expander::expand(const Tokens& tokens) {
  steps_left_ = kMostSteps;
  depth_ = 0;
  active_.clear();
  Tokens out;
  return rescan(with_whole_numbers(tokens), out) ? std::optional(std::move(out)) : std::nullopt;
}

std::optional<Tokens> Expander::expand_condition(const Tokens& tokens) {
  in_condition_ = true;
  std::optional<Tokens> expanded = expand(tokens);
  in_condition_ = false;
  return expanded;
}

bool Expander::may_expand(std::string_view token) const {
  if (!is_identifier(token)) return false;
  const MacroState state = lookup_(token);
  return state.defined != false && state.macro == nullptr;
}

/// The next token, or an empty one at the end. On the stack, an empty token marks the end of a macro's text.
std::string_view Expander::take(Tokens& stack) {
  for (; !stack.empty() && stack.back().empty(); stack.pop_back()) active_.pop_back();
  if (stack.empty()) return {};
  const std::string_view token = stack.back();
  stack.pop_back();
  return token;
}

std::string_view Expander::take_defined(Tokens& stack) {
  std::string_view name = take(stack);
  if (name == "(") {
    name = take(stack);
    take(stack);
  }
  const std::optional<bool> defined = lookup_(name).defined;
  return !defined ? "?1" : *defined ? "1" : "0";
}

std::optional<std::vector<Tokens>> Expander::take_arguments(const Macro& macro, Tokens& stack) {
  std::vector<Tokens> arguments(1);
  take(stack);
  for (int depth = 0;;) {
    const std::string_view token = take(stack);
    if (token.empty() || token == "__COUNTER__") return std::nullopt;
    if ((depth += token == "(" ? 1 : token == ")" ? -1 : 0) < 0) break;
    if (token == "," && depth == 0 && !(macro.variadic && arguments.size() == macro.parameters.size()))
      arguments.emplace_back();
    else
      arguments.back().push_back(token);
  }
  if (macro.parameters.empty() && arguments[0].empty()) arguments.pop_back();
  if (macro.variadic && arguments.size() + 1 == macro.parameters.size()) arguments.emplace_back();
  return arguments.size() == macro.parameters.size() ? std::optional(std::move(arguments)) : std::nullopt;
}

bool Expander::rescan(const Tokens& tokens, Tokens& out) {
  if (++depth_ > kDeepestCalls) return false;
  Tokens stack(tokens.rbegin(), tokens.rend());
  for (std::string_view token; !(token = take(stack)).empty();) {
    const Macro* macro = is_identifier(token) ? lookup_(token).macro : nullptr;
    const auto next = std::find_if(stack.rbegin(), stack.rend(), [](auto one) { return !one.empty(); });
    if (macro == nullptr || (macro->takes_arguments && (next == stack.rend() || *next != "("))) {
      out.push_back(in_condition_ && token == "defined" ? take_defined(stack) : token);
      continue;
    }
    // A macro's name in its own text is not expanded, but the compiler would do so in the result.
    if (active_.size() > kDeepestMacros || has(active_, token)) return false;
    const auto arguments = macro->takes_arguments ? take_arguments(*macro, stack) : std::vector<Tokens>();
    Tokens text;
    if (!arguments || !substitute(*macro, *arguments, text) || text.size() >= steps_left_) return false;
    steps_left_ -= text.size() + 1;
    active_.push_back(token);
    stack.emplace_back();
    stack.insert(stack.end(), text.rbegin(), text.rend());
  }
  --depth_;
  return true;
}

bool Expander::substitute(const Macro& macro, const std::vector<Tokens>& arguments, Tokens& out) {
  const Tokens& body = macro.body;
  if (has(body, "__VA_OPT__")) return false;
  std::size_t pasted_from = 0;  // Where the left side of the next ## begins.
  for (std::size_t i = 0; i < body.size() && out.size() < steps_left_; ++i) {
    if (body[i] == "##" || (body[i] == "#" && macro.takes_arguments)) continue;
    const bool quoted = macro.takes_arguments && at(body, i - 1) == "#", pasted = at(body, i - 1) == "##";
    const std::size_t parameter = index_of(macro.parameters, body[i]);
    Tokens part{body[i]};
    if (parameter < arguments.size() && (quoted || pasted || at(body, i + 1) == "##")) {
      part = arguments[parameter];
      // An outer macro would have expanded such a name before it came here.
      if (std::ranges::any_of(part, [&](std::string_view token) { return may_expand(token); })) return false;
      if (quoted) part = {made_.emplace_back(quoted_line(part))};
    } else if (parameter < arguments.size()) {
      part.clear();
      if (!rescan(arguments[parameter], part)) return false;
    }
    if (!pasted) pasted_from = out.size();
    if (pasted && out.size() > pasted_from && at(body, i - 2) == ",") {
      if (part.empty()) out.pop_back();  // This is GCC's `, ##__VA_ARGS__`.
    } else if (pasted && out.size() > pasted_from && !part.empty()) {
      out.back() = made_.emplace_back(std::string(out.back()).append(part[0]));
      part.erase(part.begin());
    }
    append(out, part);
  }
  return true;
}

}  // namespace autotune::jit
