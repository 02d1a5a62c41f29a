#include "cli/init/plan.hpp"

#include <fmt/format.h>

#include <set>

#include "tuner/expr/types.hpp"

namespace autotune::tuner::draft {
namespace {

constexpr int kMaxAliases = 6;  // They may be circular.

void collect_reached(Plan& plan) {
  const Outline& outline = plan.outline;
  const auto add = [&](const Tokens& tokens) {
    plan.reached.insert(plan.reached.end(), tokens.begin(), tokens.end());
    plan.reached.emplace_back(";");
  };
  const auto add_function = [&](const Function& function) {
    add(slice(outline.tokens, function.begin, function.end));
    for (const Aside& aside : outline.asides) {
      if (aside.before <= function.begin || aside.before > function.end) continue;
      if (aside.tested) plan.tested.push_back(aside.name);
      if (aside.tested || outline.macros.contains(aside.name)) add({aside.name});
    }
  };
  add_function(plan.kernel);
  std::set<std::string> seen;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < plan.reached.size(); ++i) {
    const std::string name = plan.reached[i];
    if (!is_identifier(name) || !seen.insert(name).second) continue;
    for (const Definitions* kind :
         {&outline.macros, &outline.function_macros, &outline.aliases, &outline.structs, &outline.variables})
      if (const auto found = kind->find(name); found != kind->end()) add(found->second);
    for (const Function& function : outline.functions)
      if (function.name == name && !function.is_kernel) add_function(function);
    for (const Declaration& symbol : outline.symbols)
      for (const Tokens& extent : symbol.extents)
        if (symbol.name == name) add(extent);
  }
}

Definitions first_values(const Tokens& body) {
  Definitions values;
  for (std::size_t i = 0; i < body.size(); ++i)
    if (is_identifier(body[i]) && at(body, i + 1) == "=" && !among(at(body, i - 1), ". ->"))
      values.emplace(body[i], slice(body, i + 2, find_outside(body, i + 2, "; ,")));
  return values;
}

}  // namespace

Plan::Plan(const Outline& source, const Function& function)
    : outline(source),
      kernel(function),
      host(source, function),
      body(without_casts(function.body)),
      locals(first_values(body)) {
  collect_reached(*this);
  Definitions copies = locals;
  std::erase_if(copies, [&](const auto& local) {
    const auto& [name, value] = local;
    if (value.size() != 1 || !among(value[0].substr(0, value[0].find('.')), "blockIdx blockDim threadIdx"))
      return true;
    for (std::size_t i = 0; i < body.size(); ++i)
      if (body[i] == name && at(body, i - 1) != "+" && among(at(body, i + 1), "< >= +=")) return true;
    return false;
  });
  for (std::string& token : body)
    if (const auto copy = copies.find(token); copy != copies.end()) token = copy->second[0];
  locals = first_values(body);
}

std::string Plan::fresh_name(std::string wanted, const Tokens& code) const {
  const auto is_wanted = [&](const auto& knob) { return knob.second.name == wanted; };
  while (has(code, wanted) || outline.macros.contains(wanted) || has(sizes, wanted) ||
         std::any_of(knobs.begin(), knobs.end(), is_wanted))
    wanted += '_';
  return wanted;
}

Tokens Plan::bound(std::string_view variable, Bound which) const {
  Tokens constant, divided;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i] != variable || among(at(body, i - 1), "* + .")) continue;
    std::size_t next = i + (at(body, i + 1) == "+" ? 3 : 1);
    if (!among(at(body, next), "< >= <=")) continue;
    Tokens factors;
    do {
      if (at(body, next + 1) == "(") ++next;
      factors.push_back(invariant(slice(body, next + 1, next + 2)));
      next += 2;
    } while (at(body, next) == "*");
    if (has(factors, "") || has(factors, "0") || has(factors, "1")) continue;
    if (const auto divisor = at(body, next) == "/" ? number(slice(body, next + 1, next + 2)) : std::nullopt)
      factors = {fmt::format("({} // {})", joined(factors, " * "), *divisor)};
    if (which == Bound::widest && factors[0].find("//") != std::string::npos) {
      if (divided.empty()) divided = factors;
      continue;
    }
    if (!integer_literal(factors[0])) return factors;
    if (constant.empty() && (sizes.empty() || is_identifier(body[next - 1]))) constant = factors;
  }
  return divided.empty() ? constant : divided;
}

bool Plan::depends(const Tokens& tokens, std::string_view token) const {
  return has(closure(tokens, locals), token);
}

Declaration Plan::resolved(Declaration declared) const {
  for (int depth = 0; depth < kMaxAliases && declared.type.size() == 1 && !knobs.contains(declared.type[0]);
       ++depth) {
    const Definitions& kind = outline.macros.contains(declared.type[0]) ? outline.macros : outline.aliases;
    const auto found = kind.find(declared.type[0]);
    if (found == kind.end()) break;
    const Declaration meaning = parse_declaration(found->second);
    declared.type = meaning.type;
    declared.pointers += meaning.pointers;
    if (meaning.pointers > 0) declared.is_const = meaning.is_const;
  }
  return declared;
}

std::string Plan::type_name(const Tokens& type) const {
  if (const auto knob = knobs.find(at(type, 0)); knob != knobs.end()) return knob->second.name;
  Tokens words = type;
  if (words.size() > 1 && (has(words, "long") || has(words, "short"))) std::erase(words, "int");
  if (words.size() > 1) std::erase(words, "signed");
  std::string name = joined(words, " ");
  if (among(name, "ptrdiff_t ssize_t intptr_t")) return "int64";
  if (among(name, "cuComplex cuFloatComplex cufftComplex")) return "float2";
  if (among(name, "cuDoubleComplex cufftDoubleComplex")) return "double2";
  return find_type(name) ? name : "";
}

std::string Plan::type_size(const Tokens& type) const {
  const std::string name = type_name(type);
  if (name.empty()) return {};
  return knobs.contains(type[0]) ? "sizeof(" + name + ")" : "sizeof('" + name + "')";
}

bool Plan::is_index(const Tokens& type) const {
  const auto knob = knobs.find(at(type, 0));
  const auto found = find_type(knob != knobs.end() ? knob->second.type : type_name(type));
  return found && !found->floating() && found->lanes == 1 && found->bytes() >= 4;
}

Tokens multipliers(const Plan& plan, const Tokens& code, std::size_t index) {
  Tokens factors;
  for (std::size_t first = index, last = index;;) {
    while (at(code, last + 1) == "*") {
      const std::size_t end = at(code, last + 2) == "(" ? partner(code, last + 2) : last + 2;
      factors.push_back(plan.translate(slice(code, last + 2, end + 1)));
      last = end;
    }
    while (first >= 2 && at(code, first - 1) == "*") {
      const std::size_t begin =
          std::min(code[first - 2] == ")" ? partner(code, first - 2) : first, first - 2);
      factors.push_back(plan.translate(slice(code, begin, first - 1)));
      first = begin;
    }
    last = find_outside(code, last + 1, "; ,");
    if (at(code, last) != ")" || partner(code, last) >= first) break;
    first = partner(code, last);
  }
  return factors;
}

}  // namespace autotune::tuner::draft
