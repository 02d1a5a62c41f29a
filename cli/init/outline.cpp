#include "cli/init/outline.hpp"

namespace autotune::tuner::draft {
namespace {

constexpr std::string_view kAttributes =
    "__launch_bounds__ __attribute__ __cluster_dims__ __maxnreg__ __align__ alignas __declspec";
constexpr std::string_view kQualifiers =
    "const constexpr volatile static extern inline struct enum typedef __restrict__ __restrict restrict "
    "__grid_constant__ __constant__ __device__ __shared__ &";

std::vector<Declaration> parse_list(const Tokens& list) {
  std::vector<Declaration> declarations;
  for (const Tokens& item : split_list(list))
    if (item != Tokens{"void"}) declarations.push_back(parse_declaration(item));
  return declarations;
}

/// Writes out macros that stand for qualifiers, as in `#define KERNEL extern "C" __global__`.
Tokens with_qualifiers(const Tokens& head, const Definitions& macros) {
  Tokens expanded;
  for (const std::string& token : head) {
    const auto macro = macros.find(token);
    if (macro != macros.end() && (macro->second.empty() || has(macro->second, "__global__") ||
                                  (macro->second.size() == 1 && among(macro->second[0], kQualifiers))))
      expanded.insert(expanded.end(), macro->second.begin(), macro->second.end());
    else
      expanded.push_back(token);
  }
  return expanded;
}

Function parse_function(const Tokens& head) {
  Function function{.is_kernel = has(head, "__global__")};
  for (std::size_t i = 0; i < head.size(); ++i) {
    if (head[i] == "template") {
      function.template_parameters = parse_list(inside(head, i + 1));
      i = partner(head, i + 1);
    } else if (head[i] == "(") {
      const std::string_view before = at(head, i - 1);
      if (before == "__launch_bounds__") function.launch_bounds = inside(head, i);
      if (is_identifier(before) && !among(before, kAttributes) && !among(before, "noexcept decltype")) {
        function.name = before;
        function.parameters = parse_list(inside(head, i));
      }
      i = partner(head, i);
    }
  }
  return function;
}

void note_statement(Outline& outline, const Tokens& statement) {
  if (at(statement, 0) == "using" && at(statement, 2) == "=") {
    outline.aliases[statement[1]] = slice(statement, 3, statement.size());
  } else if (at(statement, 0) == "typedef") {
    outline.aliases[statement.back()] = slice(statement, 1, statement.size() - 1);
  } else if (const Declaration variable = parse_declaration(statement); !variable.value.empty()) {
    // A spec overrides such a constant as it does a macro.
    const bool setting = (variable.is_const || has(statement, "constexpr")) && variable.pointers == 0 &&
                         std::none_of(variable.value.begin(), variable.value.end(), is_identifier);
    (setting ? outline.macros : outline.variables)[variable.name] = variable.value;
  } else if (has(statement, "__constant__")) {
    outline.symbols.push_back(variable);
  }
}

void note_type(Outline& outline, const Tokens& head, const Tokens& members, const Tokens& tail) {
  const std::string name = at(head, 0) == "typedef"
                               ? std::string(at(tail, 0))
                               : parse_declaration(slice(head, 0, find_outside(head, 0, ":"))).name;
  if (!has(head, "enum")) {
    outline.structs[name.empty() ? head.back() : name] = members;
    return;
  }
  if (!has(head, ":")) outline.aliases[name.empty() ? head.back() : name] = {"int"};
  for (const Tokens& item : split_list(members))
    outline.variables[std::string(at(item, 0))] = slice(item, 2, item.size());
}

}  // namespace

Declaration parse_declaration(const Tokens& tokens) {
  Declaration declared;
  const std::size_t equals = find_outside(tokens, 0, "=");
  declared.value = slice(tokens, equals + 1, tokens.size());
  for (std::size_t i = 0; i < equals; ++i) {
    const std::string& token = tokens[i];
    if (among(token, kAttributes)) {
      i = partner(tokens, i + 1);
    } else if (token == "[" || token == "<") {
      if (token == "[" && at(tokens, i + 1) != "[") declared.extents.push_back(inside(tokens, i));
      if (token == "<" && !declared.type.empty()) declared.type.back() += "<...>";
      i = partner(tokens, i);
    } else if (token == "*") {
      ++declared.pointers;
    } else if (token == "const") {
      declared.is_const |= declared.pointers == 0;
    } else if (is_identifier(token) && !among(token, kQualifiers) && at(tokens, i + 1) != "::") {
      declared.type.push_back(token);
    }
  }
  if (declared.type.size() > 1 && !among(declared.type.back(), "int long short char unsigned double")) {
    declared.name = declared.type.back();
    declared.type.pop_back();
  }
  if (declared.extents.empty()) return declared;
  if (has(slice(tokens, 0, equals), "(") && declared.pointers == 1)  // As in `float (*rows)[4]`.
    declared.extents.emplace(declared.extents.begin());
  else
    ++declared.pointers;
  return declared;
}

Outline read_outline(const fs::path& source) {
  Outline outline{preprocess(source)};
  const Tokens& tokens = outline.tokens;
  Tokens scopes;
  for (std::size_t begin = 0, end = 0; begin < tokens.size(); begin = end + 1) {
    end = find_outside(tokens, begin, "; {");
    const Tokens head = with_qualifiers(slice(tokens, begin, end), outline.macros);
    if (at(tokens, end) == "}" && !scopes.empty()) scopes.pop_back();
    if (at(tokens, end) == ";") note_statement(outline, head);
    if (at(tokens, end) != "{") continue;
    if (has(head, "namespace") || (head.size() == 2 && head[0] == "extern")) {
      std::string& scope = scopes.emplace_back();
      for (const std::string& word : head)
        if (is_identifier(word) && !among(word, "inline namespace extern")) scope += word + "::";
      continue;
    }
    const Tokens body = inside(tokens, end);
    end = partner(tokens, end);
    if (Function function = parse_function(head); !function.name.empty()) {
      for (const std::string& scope : scopes) function.scope += scope;
      function.body = body;
      function.begin = begin;
      function.end = end;
      outline.functions.push_back(std::move(function));
    } else if (has(head, "struct") || has(head, "class") || has(head, "enum")) {
      note_type(outline, head, body, slice(tokens, end + 1, end + 2));
    } else {
      outline.variables[parse_declaration(head).name] = body;
    }
  }
  return outline;
}

}  // namespace autotune::tuner::draft
