#include "cli/init/host_launch.hpp"

namespace autotune::init {
namespace {

constexpr std::size_t kMaxCopies = 8;  // Variables may copy each other in a circle.

/// Whether `token` is an identifier, or a chain such as `dims.x`.
bool is_name(std::string_view token) { return is_identifier(token.substr(0, 1)); }

Tokens unbracketed(const Tokens& tokens) {
  return among(at(tokens, 0), "( {") && partner(tokens, 0) + 1 == tokens.size() ? inside(tokens, 0) : tokens;
}

/// The three extents of `dim3(x, y)`, `(x, y)`, `{x, y}` or `x`.
std::array<Tokens, 3> extents(const Tokens& value) {
  std::vector<Tokens> items = split_list(unbracketed(slice(value, at(value, 0) == "dim3" ? 1 : 0)));
  items.resize(3, {"1"});
  return {items[0], items[1], items[2]};
}

/// The bytes that `code` last allocates for `pointer`.
Tokens allocation(const Tokens& code, const Tokens& pointer) {
  Tokens bytes;
  for (std::size_t i = 0; i < code.size() && pointer.size() == 1; ++i)
    if (among(code[i], "cudaMalloc cudaMallocManaged cudaMallocAsync"))
      if (const auto items = split_list(inside(code, i + 1)); items.size() > 1 && has(items[0], pointer[0]))
        bytes = items[1];
  return bytes;
}

/// The indices of the first `name` that `opening` follows, after any template arguments, and of that
/// `opening`. Both are past the end if there is none.
std::pair<std::size_t, std::size_t> find_use(const Tokens& code, std::string_view name,
                                             std::string_view opening) {
  for (const std::size_t i : positions(code, name))
    if (const std::size_t open = (at(code, i + 1) == "<" ? partner(code, i + 1) : i) + 1;
        at(code, open) == opening)
      return {i, open};
  return {code.size(), code.size()};
}

auto find_launch(const Tokens& code, std::string_view kernel) { return find_use(code, kernel, "<<<"); }
std::size_t find_call(const Tokens& code, std::string_view function) {
  return find_use(code, function, "(").second;
}

/// `tokens` as text, with the spec's names and with the values of other variables, `depth` levels deep.
std::string written_out(const HostLaunch& host, const Tokens& tokens, int depth) {
  std::string text;
  for (const std::string_view token : slice(tokens, 0, 40)) {
    const Tokens value = depth > 0 ? unbracketed(definition(host.values, token)) : Tokens();
    std::string word = host.names.contains(token) ? host.names.at(token)
                       : value.empty()            ? std::string(token)
                                                  : written_out(host, value, depth - 1);
    if (tokens.size() > 1 && word.find(' ') != std::string::npos) word = fmt::format("({})", word);
    const bool tight = text.empty() || text.back() == '(' || among(token, ") ,") ||
                       (token == "(" && is_identifier_char(text.back()));
    text += (tight ? "" : " ") + word;
  }
  return text;
}

}  // namespace

HostLaunch::HostLaunch(const ParsedSource& parsed, const FunctionDefinition& kernel) {
  // A macro that has the launch is read as if it stood where a function first uses it.
  Definitions launching;
  for (const Definitions* macros : {&parsed.macros, &parsed.function_macros})
    for (const auto& [macro, text] : *macros)
      if (find_launch(text, kernel.name).first < text.size()) launching.emplace(macro, text);
  const auto use_in = [&](const Tokens& body) {
    return std::ranges::find_if(body, [&](std::string_view token) { return launching.contains(token); });
  };
  const auto caller = std::ranges::find_if(parsed.functions, [&](const FunctionDefinition& other) {
    return find_launch(other.body, kernel.name).first < other.body.size() ||
           use_in(other.body) != other.body.end();
  });
  if (caller == parsed.functions.end()) return;
  Tokens body(caller->body.begin(), use_in(caller->body));
  if (const std::string_view macro = at(caller->body, body.size()); parsed.macro_lines.contains(macro))
    append(body, parsed.expanded(macro, inside(caller->body, body.size() + 1)));
  else
    append(body, definition(launching, macro));
  const Tokens code = with_chains_joined(without_casts(body));
  const auto [name, open] = find_launch(code, kernel.name);
  values = parsed.macros;
  values.insert(parsed.variables.begin(), parsed.variables.end());
  const Tokens before = with_callers(parsed, *caller, slice(code, 0, name));
  read_values(before);

  template_arguments = split_list(slice(code, name + 2, open - 1));
  std::size_t close = open;
  while (close < code.size() && slice(code, close, close + 4) != Tokens{">", ">", ">", "("}) ++close;
  std::vector<Tokens> configuration = split_list(slice(code, open + 1, close));
  configuration.resize(3);
  grid = shape_of(configuration[0]);
  block = shape_of(configuration[1]);
  shared = configuration[2];
  const std::vector<Tokens> passed = split_list(inside(code, close + 3));
  for (std::size_t i = 0; i < std::min(passed.size(), kernel.parameters.size()); ++i) {
    arguments[kernel.parameters[i].name] = unbracketed(passed[i]);
    Tokens& bytes = allocations[kernel.parameters[i].name];
    for (const Tokens& pointer : copies(unbracketed(passed[i])))
      if (bytes.empty()) bytes = allocation(before, pointer);
  }
}

/// `code`, which is the start of `function`, behind the code that leads to its first call and gives its
/// parameters their values, and so on up to main().
Tokens HostLaunch::with_callers(const ParsedSource& parsed, const FunctionDefinition& function, Tokens code) {
  constexpr int kMostCallers = 4;
  const FunctionDefinition* callee = &function;
  for (int level = 0; level <= kMostCallers; ++level) {
    for (const Variable& input : callee->parameters) values.erase(input.name);
    const auto caller = std::ranges::find_if(parsed.functions, [&](const FunctionDefinition& other) {
      return other.name != callee->name && find_call(other.body, callee->name) < other.body.size();
    });
    if (level == kMostCallers || caller == parsed.functions.end()) break;
    const Tokens body = with_chains_joined(without_casts(caller->body));
    const std::size_t open = find_call(body, callee->name);
    const std::vector<Tokens> passed = split_list(inside(body, open));
    if (passed.size() != callee->parameters.size()) break;
    // A name that both functions have means the same only where the one passes it to the other.
    Words clashing(code.begin(), code.end());
    for (std::size_t i = 0; i < passed.size(); ++i)
      if (const std::string_view name = callee->parameters[i].name; passed[i] == Tokens{name})
        clashing.erase(name);
      else
        clashing.insert(name);
    const auto renamed = [&](Tokens tokens) {
      for (std::string_view& token : tokens)
        if (clashing.contains(token) && jit::has_sequence(body, {token, "="}))
          token = make_token(fmt::format("{}_{}", caller->name, token));
      return tokens;
    };
    Tokens outer = renamed(slice(body, 0, open));
    for (std::size_t i = 0; i < passed.size(); ++i)
      if (passed[i] != Tokens{callee->parameters[i].name}) {
        append(outer, Tokens{";", callee->parameters[i].name, "="});
        append(outer, renamed(passed[i]));
      }
    outer.emplace_back(";");
    code.insert(code.begin(), outer.begin(), outer.end());
    callee = &*caller;
  }
  return code;
}

Tokens HostLaunch::with_chains_joined(const Tokens& code) {
  Tokens result;
  for (std::size_t i = 0, end = 1; i < code.size(); i = end++) {
    while (is_name(code[i]) && (among(at(code, end), ". -> [") || (end > i + 1 && at(code, end) == "(")))
      end = among(code[end], ". ->") ? end + 2 : past(code, end);
    result.push_back(end == i + 1 ? code[i] : make_token(joined(slice(code, i, end), "")));
  }
  return result;
}

/// A variable that `code` sets under a condition has no known value after it. One whose value is a plain
/// number keeps that, since it is a default that an option of the program may change.
void HostLaunch::forget_changes(const Tokens& code) {
  for (std::size_t i = 0; i < code.size(); ++i)
    if (among(at(code, i + 1), "= += -= *= /=") && !is_name(at(code, i - 1)) && values.contains(code[i]) &&
        std::ranges::any_of(values.at(code[i]), is_name))
      values.erase(code[i]);
}

/// Notes the last assignment to each variable in `code` that is not under a condition.
void HostLaunch::read_values(const Tokens& code) {
  bool declares_dim3 = false;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const std::string_view before = at(code, i - 1), after = at(code, i + 1);
    declares_dim3 = (declares_dim3 || (before == "dim3" && is_name(code[i]))) && code[i] != ";";
    if (code[i] == "{" && among(before, ") else do ; }") && partner(code, i) < code.size()) {
      forget_changes(inside(code, i));
      i = partner(code, i);
    }
    if (among(before, ") else")) forget_changes(slice(code, i, find_outside(code, i, "; {")));
    if (!is_name(code[i]) || among(before, ") else")) continue;
    if (before == "&" || among(after, "+= -= *= /=")) values.erase(code[i]);
    if (after != "=" && !(declares_dim3 && among(before, "dim3 ,") && among(after, "( {"))) continue;
    const std::size_t begin = i + (after == "=" ? 2 : 1), end = find_outside(code, begin, "; ,");
    const Tokens value = slice(code, begin, end);
    if (declares_dim3 || at(value, 0) == "dim3")
      for (std::size_t axis = 0; axis < 3; ++axis)
        values[make_token(along(code[i], axis))] = extents(value).at(axis);
    else
      values[code[i]] = value;
    i = end - 1;
  }
}

/// The extents of a grid or a block that is given as a dim3 variable, as `dim3(x, y)` or as a number.
std::array<Tokens, 3> HostLaunch::shape_of(const Tokens& given) {
  if (given.size() != 1 || !values.contains(along(given[0], 0)))
    return among(at(given, 0), "dim3 {") ? extents(given) : std::array<Tokens, 3>{given};
  const auto member = [&](std::size_t axis) { return Tokens{make_token(along(given[0], axis))}; };
  return {member(0), member(1), member(2)};
}

std::vector<Tokens> HostLaunch::copies(const Tokens& tokens) const {
  std::vector<Tokens> chain{tokens};
  while (chain.size() < kMaxCopies && chain.back().size() == 1 && values.contains(chain.back()[0]))
    chain.push_back(unbracketed(values.at(chain.back()[0])));
  return chain;
}

void HostLaunch::bind(const Tokens& tokens, std::string_view name) {
  for (const Tokens& copy : copies(tokens))
    if (copy.size() == 1 && is_name(copy[0])) names.emplace(copy[0], name);
}

std::string HostLaunch::quote(std::string_view verb, const Tokens& tokens) const {
  const std::string text = written_out(*this, tokens, 3);
  return text.empty() ? "" : fmt::format("; the host {} `{}`", verb, shortened(text, 100));
}

}  // namespace autotune::init
