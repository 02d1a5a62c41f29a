#pragma once

#include "jit/source/sources.hpp"
#include "tuner/parse/code.hpp"

namespace autotune::parse {

/// A name in a directive, or in a branch that is not taken but that another value of a macro may select.
struct SkippedName {
  std::string_view name;
  bool tested;  ///< An #if or a `#pragma unroll` needs its value.
};

/// The code of a source and its headers that the source's own macros select. No macro is expanded.
struct Preprocessed {
  Tokens tokens;
  Definitions macros;  ///< Object-like macros. A ParsedSource adds the constants that have literal values.
  Definitions function_macros;  ///< The bodies of function-like macros, without their parameters.
  Definitions macro_lines;      ///< The same macros whole, from the bracket that opens their parameters.
  std::multimap<const char*, SkippedName> skipped;  ///< The key is the address of the token before each.
  Tokens missing;  ///< Quoted headers that were not found, with their quotes.

  /// "could not find", and the names of those headers.
  [[nodiscard]] std::string missing_headers() const;

  /// The body of the function-like macro `name`, with the `list` of arguments put in for its parameters.
  [[nodiscard]] Tokens expanded(std::string_view name, const Tokens& list) const;
};

/// `given` has the #define lines of the options. The result points into both arguments.
Preprocessed preprocess(const jit::Sources& sources, std::string_view given);

/// A parameter, a field or a variable.
struct Variable {
  std::string_view name;  ///< It is empty if the declaration gives none.
  Tokens type;            ///< The words of the type, without qualifiers and namespaces.
  int pointers = 0;       ///< The levels of indirection, where an array counts as one.
  bool is_const = false;  ///< For a pointer, this describes what it points to.
  std::vector<Tokens> extents;
  Tokens value;
};

Variable parse_variable(const Tokens& tokens);

/// What a spec calls a type whose aliases are written out; empty if it has no name for it.
std::string name_in_spec(Tokens type);

struct FunctionDefinition {
  std::string_view name;
  Tokens namespaces;
  bool is_kernel = false;
  std::vector<Variable> template_parameters, parameters;
  Tokens max_threads;  ///< The first operand of its __launch_bounds__.
  Tokens body;
  Tokens tokens;  ///< The whole definition, up to the brace that closes it.

  [[nodiscard]] std::string qualified_name() const {
    return fmt::format("{}{}{}", joined(namespaces, "::"), namespaces.empty() ? "" : "::", name);
  }
};

/// What a source defines outside functions and classes, by name. It points into the `sources` that it reads.
struct ParsedSource : Preprocessed {
  ParsedSource(const jit::Sources& sources, std::string_view given);

  /// The kernel of that name, or the only one if the name is empty. Throws an input Error that names
  /// `source`.
  [[nodiscard]] const FunctionDefinition& kernel(const std::string& wanted, const std::string& source,
                                                 std::string_view how_to_choose) const;

  /// `variable` with the aliases and macros in its type written out, up to one that `is_kept`.
  [[nodiscard]] Variable resolved(Variable variable,
                                  const std::function<bool(std::string_view)>& is_kept) const;

  std::vector<FunctionDefinition> functions;
  Definitions aliases;
  Definitions structs;    ///< The tokens between the braces of each class that has no bases.
  Definitions variables;  ///< The values of variables and enumerators, and the bodies of other types.
  /// The namespaces and the first enumerator of each enumeration.
  std::map<std::string_view, std::pair<Tokens, std::string_view>> enumerations;
  std::vector<Variable> symbols;  ///< The __constant__ variables that have no value.
};

}  // namespace autotune::parse
