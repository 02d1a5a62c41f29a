#include "tuner/draft/plan.hpp"

#include "base/fail.hpp"
#include "tuner/spec/expression.hpp"
#include "tuner/spec/types.hpp"

namespace autotune::tuner::draft {
namespace {

// Definitions may be circular, or double in length at each step.
constexpr int kMaxDepth = 6;
constexpr std::size_t kMaxTerms = 24;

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

Tokens without_integer_casts(const Tokens& code) {
  const auto is_type = [](const Tokens& words) {
    return !words.empty() && std::all_of(words.begin(), words.end(), [](const std::string& word) {
      return among(word, "int long unsigned std :: size_t int64_t uint64_t uint32_t");
    });
  };
  Tokens plain;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == "static_cast" && is_type(inside(code, i + 1)))
      i = partner(code, i + 1);
    else if (code[i] == "(" && at(code, i - 1) != "sizeof" && is_type(inside(code, i)))
      i = partner(code, i);
    else if (at(code, i + 1) != "(" || !is_type({code[i]}))
      plain.push_back(code[i]);
  }
  return plain;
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
      body(without_integer_casts(function.body)),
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

std::string Plan::fresh_name(std::string wanted) const {
  const auto is_wanted = [&](const auto& knob) { return knob.second.name == wanted; };
  while (has(outline.tokens, wanted) || outline.macros.contains(wanted) || has(sizes, wanted) ||
         std::any_of(knobs.begin(), knobs.end(), is_wanted))
    wanted += '_';
  return wanted;
}

std::string Plan::translate(const Tokens& tokens, bool invariant, int depth) const {
  if (depth > kMaxDepth || tokens.size() > kMaxTerms) return {};
  std::string text;
  for (const std::string& token : tokens) {
    std::string word;
    if (const auto knob = knobs.find(token); knob != knobs.end()) {
      if (!(invariant && knob->second.tuned) && knob->second.type.empty()) word = knob->second.name;
    } else if (has(sizes, token) || among(token, "( )")) {
      word = token;
    } else if (const auto literal = integer_literal(token)) {
      word = std::to_string(*literal);
    } else if (among(token, "+ - * / <<")) {
      word = token == "/" ? " // " : " " + token + " ";
    } else if (among(token, "blockDim.x blockDim.y blockDim.z")) {
      if (!invariant) word = block.at(static_cast<std::size_t>(token.back() - 'x'));
    } else {
      for (const Definitions* kind : {&outline.macros, &locals, &outline.variables})
        if (const auto found = kind->find(token); found != kind->end()) {
          word = translate(found->second, invariant, depth + 1);
          if (!word.empty() && found->second.size() > 1 &&
              partner(found->second, 0) + 1 != found->second.size())
            word = fmt::format("({})", word);
          break;
        }
    }
    if (word.empty() || text.size() > 200) return {};
    text += word;
  }
  return text;
}

std::optional<std::int64_t> Plan::number(const Tokens& tokens) const {
  try {
    return Expression(translate(tokens, true), "", {}).integer({});
  } catch (const Error&) {
    return std::nullopt;
  }
}

Tokens Plan::bound(std::string_view variable) const {
  Tokens constant;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i] != variable || among(at(body, i - 1), "* + .")) continue;
    std::size_t next = i + (at(body, i + 1) == "+" ? 3 : 1);
    if (!among(at(body, next), "< >= <=")) continue;
    Tokens factors;
    do {
      if (at(body, next + 1) == "(") ++next;
      factors.push_back(translate(slice(body, next + 1, next + 2), true));
      next += 2;
    } while (at(body, next) == "*");
    if (has(factors, "") || has(factors, "0") || has(factors, "1")) continue;
    if (!integer_literal(factors[0])) return factors;
    if (constant.empty() && (sizes.empty() || is_identifier(body[next - 1]))) constant = factors;
  }
  return constant;
}

bool Plan::depends(const Tokens& tokens, std::string_view token) const {
  Tokens all = tokens;
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t i = 0; i < all.size(); ++i)
    if (const auto local = locals.find(all[i]); local != locals.end())
      for (const std::string& further : local->second)
        if (!has(all, further)) all.push_back(further);
  return has(all, token);
}

std::pair<std::vector<Tokens>, std::vector<Tokens>> Plan::host_launch() const {
  const Tokens& tokens = outline.tokens;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] != kernel.name) continue;
    const bool instantiated = at(tokens, i + 1) == "<";
    const std::size_t next = instantiated ? partner(tokens, i + 1) + 1 : i + 1;
    if (at(tokens, next) == "<<<")
      return {split_list(instantiated ? inside(tokens, i + 1) : Tokens()),
              split_list(slice(tokens, next + 1, find_outside(tokens, next + 1, ">")))};
  }
  return {};
}

Declaration Plan::resolved(Declaration declared) const {
  for (int depth = 0; depth < kMaxDepth && declared.type.size() == 1 && !knobs.contains(declared.type[0]);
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

std::string joined(const Tokens& tokens, std::string_view separator) {
  return fmt::format("{}", fmt::join(tokens, separator));
}

}  // namespace autotune::tuner::draft
