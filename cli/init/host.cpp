#include "cli/init/host.hpp"

#include <fmt/format.h>

namespace autotune::tuner::draft {
namespace {

constexpr std::size_t kMaxCopies = 8;

bool is_name(std::string_view token) { return is_identifier(token.substr(0, 1)); }

Tokens with_chains_joined(const Tokens& code) {
  Tokens result;
  for (std::size_t i = 0; i < code.size(); ++i) {
    std::size_t end = i + 1;
    while (is_name(code[i]) && (among(at(code, end), ". -> [") || (end > i + 1 && at(code, end) == "(")))
      end = among(code[end], ". ->") ? end + 2 : partner(code, end) + 1;
    result.push_back(joined(slice(code, i, end), ""));
    i = end - 1;
  }
  return result;
}

Tokens unbracketed(const Tokens& tokens) {
  return among(at(tokens, 0), "( {") && partner(tokens, 0) + 1 == tokens.size() ? inside(tokens, 0) : tokens;
}

/// Of `dim3(x, y)`, `(x, y)`, `{x, y}` or `x`.
std::array<Tokens, 3> extents(const Tokens& value) {
  std::vector<Tokens> items =
      split_list(unbracketed(slice(value, at(value, 0) == "dim3" ? 1 : 0, value.size())));
  items.resize(3, {"1"});
  return {items[0], items[1], items[2]};
}

/// The last assignments in `code` that are not under a condition.
void read_values(const Tokens& code, Definitions& values) {
  bool declares_dim3 = false;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const std::string_view before = at(code, i - 1), after = at(code, i + 1);
    declares_dim3 = (declares_dim3 || (before == "dim3" && is_name(code[i]))) && code[i] != ";";
    if (code[i] == "{" && among(before, ") else do ; }") && partner(code, i) < code.size())
      i = partner(code, i);
    if (!is_name(code[i]) || among(before, ") else")) continue;
    if (before == "&" || among(after, "+= -= *= /=")) values.erase(code[i]);
    if (after != "=" && !(declares_dim3 && among(before, "dim3 ,") && among(after, "( {"))) continue;
    const std::size_t begin = i + (after == "=" ? 2 : 1), end = find_outside(code, begin, "; ,");
    const Tokens value = slice(code, begin, end);
    if (declares_dim3 || at(value, 0) == "dim3")
      for (std::size_t axis = 0; axis < 3; ++axis) values[built_in(code[i], axis)] = extents(value).at(axis);
    else
      values[code[i]] = value;
    i = end - 1;
  }
}

Tokens allocation(const Tokens& code, const Tokens& pointer) {
  Tokens bytes;
  for (std::size_t i = 0; i < code.size() && pointer.size() == 1; ++i)
    if (among(code[i], "cudaMalloc cudaMallocManaged cudaMallocAsync"))
      if (const auto items = split_list(inside(code, i + 1)); items.size() > 1 && has(items[0], pointer[0]))
        bytes = items[1];
  return bytes;
}

/// The indices of the kernel's name in its first launch and of the `<<<`; past the end if there is none.
std::pair<std::size_t, std::size_t> find_launch(const Tokens& code, const std::string& kernel) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    const std::size_t open = (code[i] == kernel && at(code, i + 1) == "<" ? partner(code, i + 1) : i) + 1;
    if (code[i] == kernel && at(code, open) == "<<<") return {i, open};
  }
  return {code.size(), code.size()};
}

/// With the spec's names, and the values of other variables down to `depth`.
std::string written_out(const Host& host, const Tokens& tokens, int depth) {
  std::string text;
  for (const std::string& token : slice(tokens, 0, 40)) {
    const Tokens value = depth > 0 ? unbracketed(definition(host.values, token)) : Tokens();
    std::string word = host.names.contains(token) ? host.names.at(token)
                       : value.empty()            ? token
                                                  : written_out(host, value, depth - 1);
    if (tokens.size() > 1 && word.find(' ') != std::string::npos) word = fmt::format("({})", word);
    const bool tight = text.empty() || text.back() == '(' || among(token, ") ,") ||
                       (token == "(" && is_identifier_char(text.back()));
    text += (tight ? "" : " ") + word;
  }
  return text;
}

}  // namespace

Host::Host(const Outline& outline, const Function& kernel) {
  const auto launches = [&](const Function& other) {
    return find_launch(other.body, kernel.name).first < other.body.size();
  };
  const auto caller = std::find_if(outline.functions.begin(), outline.functions.end(), launches);
  if (caller == outline.functions.end()) return;
  const Tokens code = with_chains_joined(without_casts(caller->body));
  const auto [name, open] = find_launch(code, kernel.name);
  const Tokens before = slice(code, 0, name);
  values = outline.macros;
  values.insert(outline.variables.begin(), outline.variables.end());
  for (const Declaration& input : caller->parameters) values.erase(input.name);
  read_values(before, values);

  template_arguments = split_list(slice(code, name + 2, open - 1));
  std::size_t close = open;
  while (close < code.size() && slice(code, close, close + 4) != Tokens{">", ">", ">", "("}) ++close;
  std::vector<Tokens> configuration = split_list(slice(code, open + 1, close));
  configuration.resize(3);
  const auto shape = [&](const Tokens& given) -> std::array<Tokens, 3> {
    if (given.size() == 1 && values.contains(built_in(given[0], 0)))
      return {{{built_in(given[0], 0)}, {built_in(given[0], 1)}, {built_in(given[0], 2)}}};
    return among(at(given, 0), "dim3 {") ? extents(given) : std::array<Tokens, 3>{given};
  };
  grid = shape(configuration[0]);
  block = shape(configuration[1]);
  shared = configuration[2];
  const std::vector<Tokens> passed = split_list(inside(code, close + 3));
  for (std::size_t i = 0; i < std::min(passed.size(), kernel.parameters.size()); ++i) {
    arguments[kernel.parameters[i].name] = unbracketed(passed[i]);
    allocations[kernel.parameters[i].name] = allocation(before, unbracketed(passed[i]));
  }
}

std::vector<Tokens> Host::copies(const Tokens& tokens) const {
  std::vector<Tokens> chain{tokens};
  while (chain.size() < kMaxCopies && chain.back().size() == 1 && values.contains(chain.back()[0]))
    chain.push_back(unbracketed(values.at(chain.back()[0])));
  return chain;
}

void Host::bind(const Tokens& tokens, const std::string& name) {
  for (const Tokens& copy : copies(tokens))
    if (copy.size() == 1 && is_name(copy[0])) names.emplace(copy[0], name);
}

std::string Host::quote(std::string_view verb, const Tokens& tokens) const {
  const std::string text = written_out(*this, tokens, 3);
  return text.empty() ? "" : fmt::format("; the host {} `{}`", verb, shortened(text, 100));
}

}  // namespace autotune::tuner::draft
