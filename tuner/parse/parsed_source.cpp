#include "tuner/parse/parsed_source.hpp"

#include "base/fail.hpp"
#include "jit/source/outline.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::parse {
namespace {

constexpr std::string_view kSpecifiers =
    "const constexpr volatile static extern inline struct enum typedef __restrict__ __restrict restrict "
    "__grid_constant__ __constant__ __device__ __shared__ &";

/// Adds a semicolon after each function's body. In an outline, a declaration that is not understood, such as
/// `enable_if_t<N < 4> f() {}`, runs on to the next semicolon, and so could swallow a kernel.
Tokens with_bodies_ended(const Tokens& code) {
  Tokens ended;
  bool after_parameters = false;
  for (std::size_t i = 0, next = 0; i < code.size(); i = next) {
    const bool is_body = code[i] == "{" && after_parameters;
    next = is_body || code[i] == "(" ? past(code, i) : i + 1;
    if (!among(code[i], "const noexcept"))
      after_parameters = code[i] == "(" && !jit::is_attribute(at(code, i - 1));
    append(ended, slice(code, i, next));
    if (is_body) ended.emplace_back(";");
  }
  return ended;
}

/// Expands the macros that stand for specifiers, as `#define KERNEL extern "C" __global__` does.
Tokens with_specifiers(const Tokens& head, const Definitions& macros) {
  Tokens expanded;
  for (const std::string_view token : head) {
    const Tokens& value = definition(macros, token);
    const bool expands = macros.contains(token) && (value.empty() || has(value, "__global__") ||
                                                    (value.size() == 1 && among(value[0], kSpecifiers)));
    append(expanded, expands ? value : Tokens{token});
  }
  return expanded;
}

std::vector<Variable> parse_parameters(const Tokens& list) {
  std::vector<Variable> parameters;
  for (const Tokens& item : split_list(list))
    if (item != Tokens{"void"}) parameters.push_back(parse_variable(item));
  return parameters;
}

/// Reads the tokens before a body. The name stays empty if they do not begin a function.
FunctionDefinition parse_signature(const Tokens& head) {
  FunctionDefinition function{.is_kernel = has(head, "__global__")};
  for (std::size_t i = 0; i < head.size(); i = past(head, i)) {
    const std::string_view word = head[i];
    if (word == "template") {
      function.template_parameters = parse_parameters(inside(head, i + 1));
      i = partner(head, i + 1);
    } else if (word == "__launch_bounds__") {
      function.max_threads = slice(head, i + 2, find_outside(head, i + 2, ","));
    } else if (is_identifier(word) && at(head, i + 1) == "(" && !jit::is_attribute(word) &&
               !among(word, "__cluster_dims__ __maxnreg__ __declspec noexcept decltype requires")) {
      function.name = word;  // The last such word counts, since the earlier ones are macros.
      function.parameters = parse_parameters(inside(head, i + 1));
    }
  }
  return function;
}

void add_statement(ParsedSource& parsed, const Tokens& statement) {
  if (at(statement, 0) == "using" && at(statement, 2) == "=") {
    parsed.aliases[statement[1]] = slice(statement, 3);
  } else if (at(statement, 0) == "typedef") {
    parsed.aliases[statement.back()] = slice(statement, 1, statement.size() - 1);
  } else if (const Variable variable = parse_variable(statement); !variable.value.empty()) {
    // A spec overrides a constant with a literal value just as it does a macro.
    const bool like_macro = (variable.is_const || has(statement, "constexpr")) && variable.pointers == 0 &&
                            std::ranges::none_of(variable.value, is_identifier);
    (like_macro ? parsed.macros : parsed.variables)[variable.name] = variable.value;
  } else if (has(statement, "__constant__")) {
    parsed.symbols.push_back(variable);
  }
}

void add_declaration(ParsedSource& parsed, const jit::Declaration& declared) {
  const Tokens& tokens = declared.tokens;
  const std::size_t open = find_outside(tokens, 0, "; {"), close = partner(tokens, open);
  const Tokens head = with_specifiers(slice(tokens, 0, open), parsed.macros), body = inside(tokens, open);
  if (at(tokens, open) != "{") return add_statement(parsed, head);
  const std::size_t bases = index_of(head, ":");
  const std::string_view type = at(head, 0) == "typedef" ? at(tokens, close + 1)
                                : bases < head.size()
                                    ? at(head, bases - (at(head, bases - 1) == "final" ? 2 : 1))
                                    : at(declared.names, 0);
  if (FunctionDefinition function = parse_signature(head); !function.name.empty()) {
    function.namespaces = declared.namespaces;
    function.body = body;
    function.tokens = slice(tokens, 0, close);
    parsed.functions.push_back(std::move(function));
  } else if (has(head, "enum")) {
    const std::string_view name = at(head, 0) == "typedef" ? type : at(head, bases - 1);
    parsed.aliases[name] = bases < head.size() ? slice(head, bases + 1) : Tokens{"int"};
    parsed.enumerations[name] = {declared.namespaces, at(body, 0)};
    for (const Tokens& item : split_list(body)) parsed.variables[at(item, 0)] = slice(item, 2);
  } else if (!has_any(head, "struct class")) {
    parsed.variables[parse_variable(head).name] = body;
  } else if (declared.specialized.empty()) {
    // The body of a class that has bases does not show all of its fields, so no spec must be drafted from it.
    (has(head, ":") ? parsed.variables : parsed.structs)[type] = body;
  }
}

}  // namespace

Variable parse_variable(const Tokens& tokens) {
  const std::size_t equals = find_outside(tokens, 0, "=");
  Variable variable{.value = slice(tokens, equals + 1)};
  for (std::size_t i = 0; i < equals; ++i) {
    const std::string_view token = tokens[i];
    if (token == "(" && at(tokens, i + 1) == "*" && at(tokens, past(tokens, i)) == "(")
      return {at(tokens, partner(tokens, i) - 1), {"(function)"}, 0, false, {}, variable.value};
    if (jit::is_attribute(token) || token == "__declspec") {
      i = partner(tokens, i + 1);
    } else if (among(token, "[ < {")) {
      if (token == "[" && at(tokens, i + 1) != "[") variable.extents.push_back(inside(tokens, i));
      if (token == "<" && !variable.type.empty())
        variable.type.back() = variable.type.back() != "complex" ? "<...>"  // No spec knows such a type.
                               : at(tokens, i + 1) == "float"    ? "complex64"
                               : at(tokens, i + 1) == "double"   ? "complex128"
                                                                 : "<...>";
      i = partner(tokens, i);
    } else if (token == "*") {
      ++variable.pointers;
    } else if (token == "const") {
      variable.is_const |= variable.pointers == 0;
    } else if (is_identifier(token) && !among(token, kSpecifiers) && at(tokens, i + 1) != "::") {
      variable.type.push_back(token);
    }
  }
  if (variable.type.size() > 1 && !among(variable.type.back(), "int long short char unsigned double")) {
    variable.name = variable.type.back();
    variable.type.pop_back();
  }
  if (variable.extents.empty()) return variable;
  if (index_of(tokens, "(") < equals &&
      variable.pointers == 1)  // In `float (*rows)[4]`, an extent is unknown.
    variable.extents.emplace(variable.extents.begin());
  else
    ++variable.pointers;
  return variable;
}

ParsedSource::ParsedSource(const jit::Sources& sources, std::string_view given)
    : Preprocessed(preprocess(sources, given)) {
  for (const jit::Declaration& declared : jit::outline_of_code(with_bodies_ended(tokens)).declarations)
    add_declaration(*this, declared);
}

std::string Preprocessed::missing_headers() const {
  return "could not find " + printable(shortened(joined(missing, ", "), 200));
}

const FunctionDefinition& ParsedSource::kernel(const std::string& wanted, const std::string& source,
                                               std::string_view how_to_choose) const {
  Strings names, matching;
  const FunctionDefinition* chosen = nullptr;
  for (const FunctionDefinition& function : functions) {
    const std::string name = function.is_kernel ? function.qualified_name() : "";
    if (name.empty() || has(names, name)) continue;
    if (name == wanted) return function;
    names.push_back(name);
    if (!wanted.empty() && !name.ends_with("::" + wanted)) continue;
    matching.push_back(name);
    chosen = &function;
  }
  if (names.empty())
    fail_input(
        "{}: no __global__ function is defined here or in a header that it includes{}", source,
        missing.empty() ? "" : "; " + missing_headers() + ". If the kernel is in a header, name that file");
  if (chosen == nullptr)
    fail_input("{}: there is no kernel '{}'{}", source, shortened(wanted, 64), suggestion(wanted, names));
  if (matching.size() > 1)
    fail_input("{} has {} kernels; {}: {}", source, matching.size(), how_to_choose, joined(matching, ", "));
  return *chosen;
}

Variable ParsedSource::resolved(Variable variable,
                                const std::function<bool(std::string_view)>& is_kept) const {
  constexpr int kMaxAliases = 6;  // Aliases may name each other in a circle.
  for (int depth = 0; depth < kMaxAliases && variable.type.size() == 1; ++depth) {
    const std::string_view name = variable.type[0];
    const Definitions& kind = macros.contains(name) ? macros : aliases;
    if (is_kept(name) || !kind.contains(name)) break;
    const Variable meaning = parse_variable(kind.at(name));
    variable.type = meaning.type;
    variable.pointers += meaning.pointers;
    if (meaning.pointers > 0) variable.is_const = meaning.is_const;
  }
  return variable;
}

std::string name_in_spec(Tokens type) {
  if (type.size() > 1 && has_any(type, "long short")) std::erase(type, "int");
  if (type.size() > 1) std::erase(type, "signed");
  std::string name = joined(type, " ");
  if (among(name, "ptrdiff_t ssize_t intptr_t")) return "int64";
  if (among(name, "cuComplex cuFloatComplex cufftComplex")) return "complex64";
  if (among(name, "cuDoubleComplex cufftDoubleComplex")) return "complex128";
  return tuner::find_type(name) ? name : "";
}

}  // namespace autotune::parse
