#include "cli/init/draft.hpp"

#include "tuner/expr/types.hpp"

namespace autotune::init {
namespace {

void reach(Draft& draft, const Tokens& code) {
  append(draft.reached, code);
  draft.reached.emplace_back(";");
}

/// Adds a function's code, and the macros that its directives and its other branches name.
void reach(Draft& draft, const FunctionDefinition& function) {
  reach(draft, function.tokens);
  for (const std::string_view token : function.tokens)
    for (auto [one, end] = draft.parsed.skipped.equal_range(token.data()); one != end; ++one) {
      const auto [name, tested] = one->second;
      if (tested) draft.tested.push_back(name);
      if (tested || draft.parsed.macros.contains(name)) reach(draft, Tokens{name});
    }
}

void collect_reached(Draft& draft) {
  const ParsedSource& parsed = draft.parsed;
  reach(draft, draft.kernel);
  Words seen;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < draft.reached.size(); ++i) {
    const std::string_view name = draft.reached[i];
    if (!is_identifier(name) || !seen.insert(name).second) continue;
    for (const Definitions* kind :
         {&parsed.macros, &parsed.function_macros, &parsed.aliases, &parsed.structs, &parsed.variables})
      if (kind->contains(name)) reach(draft, kind->at(name));
    for (const FunctionDefinition& function : parsed.functions)
      if (function.name == name && !function.is_kernel) reach(draft, function);
    for (const Variable& symbol : parsed.symbols)
      for (const Tokens& extent : symbol.extents)
        if (symbol.name == name) reach(draft, extent);
  }
}

/// Replaces each variable that copies a built-in, unless the body compares it with a limit or steps it.
Tokens with_built_ins(Tokens body) {
  Definitions copies = first_values(body);
  for (std::size_t i = 0; i < body.size(); ++i)
    if (at(body, i - 1) != "+" && among(at(body, i + 1), "< >= +=")) copies.erase(body[i]);
  for (std::string_view& token : body)
    if (const Tokens& value = definition(copies, token);
        value.size() == 1 && among(value[0].substr(0, value[0].find('.')), "blockIdx blockDim threadIdx"))
      token = value[0];
  return body;
}

}  // namespace

Definitions first_values(const Tokens& body) {
  Definitions values;
  for (const std::size_t i : positions(body, "="))
    if (is_identifier(at(body, i - 1)) && !among(at(body, i - 2), ". ->"))
      values.emplace(body[i - 1], slice(body, i + 1, find_outside(body, i + 1, "; ,")));
  return values;
}

Draft::Draft(const ParsedSource& source, const FunctionDefinition& function)
    : parsed(source),
      kernel(function),
      host(source, function),
      body(with_built_ins(without_casts(function.body))),
      locals(first_values(body)) {
  collect_reached(*this);
}

std::string Draft::fresh_name(std::string wanted, const Tokens& code) const {
  const auto is_wanted = [&](const auto& knob) { return knob.second.name == wanted; };
  while (has(code, wanted) || parsed.macros.contains(wanted) || has(sizes, wanted) ||
         std::ranges::any_of(knobs, is_wanted))
    wanted += '_';
  return wanted;
}

Strings Draft::limit_of(std::string_view variable, Limit which) const {
  Strings constant, divided;
  for (const std::size_t i : positions(body, variable)) {
    std::size_t next = i + (at(body, i + 1) == "+" ? 3 : 1);
    if (among(at(body, i - 1), "* + .") || !among(at(body, next), "< >= <=")) continue;
    Strings factors;
    do {
      if (at(body, next + 1) == "(") ++next;
      factors.push_back(invariant(slice(body, next + 1, next + 2)));
      next += 2;
    } while (at(body, next) == "*");
    if (has(factors, "") || has(factors, "0") || has(factors, "1")) continue;
    if (const auto divisor = at(body, next) == "/" ? number(slice(body, next + 1, next + 2)) : std::nullopt)
      factors = {fmt::format("({} // {})", joined(factors, " * "), *divisor)};
    if (which == Limit::widest && factors[0].find("//") != std::string::npos) {
      if (divided.empty()) divided = factors;
      continue;
    }
    if (!integer_literal(factors[0])) return factors;
    if (constant.empty() && (sizes.empty() || is_identifier(body[next - 1]))) constant = factors;
  }
  return divided.empty() ? constant : divided;
}

Strings Draft::multipliers(const Tokens& code, std::size_t index) const {
  Strings factors;
  for (std::size_t first = index, last = index;; first = partner(code, last)) {
    for (; at(code, last + 1) == "*"; last = past(code, last + 2) - 1)
      factors.push_back(expression(slice(code, last + 2, past(code, last + 2))));
    while (first >= 2 && at(code, first - 1) == "*") {
      const std::size_t begin =
          std::min(code[first - 2] == ")" ? partner(code, first - 2) : first, first - 2);
      factors.push_back(expression(slice(code, begin, first - 1)));
      first = begin;
    }
    last = find_outside(code, last + 1, "; ,");
    if (at(code, last) != ")" || partner(code, last) >= first) return factors;
  }
}

Variable Draft::resolved(Variable variable) const {
  variable =
      parsed.resolved(std::move(variable), [&](std::string_view name) { return knobs.contains(name); });
  const jit::KernelParameter* parameter = as_compiled(variable);
  if (parameter == nullptr || knobs.contains(at(variable.type, 0))) return variable;
  if (const std::string_view name = parameter->element_for_spec(); tuner::find_type(name)) {
    // To the compiler, cuComplex is float2.
    if (!type_name(variable.type).starts_with("complex")) variable.type = {name};
    variable.pointers = parameter->is_pointer() ? 1 : 0;
    variable.is_const = parameter->points_to_const();
  }
  return variable;
}

const jit::KernelParameter* Draft::as_compiled(const Variable& variable) const {
  for (std::size_t i = 0; i < compiled.size() && !variable.name.empty(); ++i)
    if (kernel.parameters[i].name.data() == variable.name.data()) return &compiled[i];
  return nullptr;
}

std::string Draft::type_name(const Tokens& type) const {
  const auto knob = knobs.find(at(type, 0));
  return knob != knobs.end() ? knob->second.name : name_in_spec(type);
}

std::string Draft::type_size(const Tokens& type) const {
  const std::string name = type_name(type);
  if (name.empty()) return {};
  return knobs.contains(type[0]) ? "sizeof(" + name + ")" : "sizeof('" + name + "')";
}

bool Draft::is_index(const Tokens& type) const {
  const auto knob = knobs.find(at(type, 0));
  const auto found = tuner::find_type(knob != knobs.end() ? knob->second.type : type_name(type));
  return found && !found->floating() && found->lanes == 1 && found->bytes() >= 4;
}

}  // namespace autotune::init
