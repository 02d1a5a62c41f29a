#pragma once

#include "base/files.hpp"
#include "cli/init/tokens.hpp"

namespace autotune::tuner::draft {

/// A name in a directive or in a branch that is not taken, which other values of a macro may bring in.
struct Aside {
  std::size_t before;  ///< The index of the next token.
  std::string name;
  bool tested;  ///< An #if or a `#pragma unroll` needs its value.
};

/// A source and its quoted includes, with conditions decided by the source's own macros. Nothing is expanded.
struct Preprocessed {
  Tokens tokens;
  Definitions macros;           ///< Object-like ones. An Outline adds the constants that have literal values.
  Definitions function_macros;  ///< Their bodies, without their parameters.
  std::vector<Aside> asides;
  Tokens missing;  ///< Quoted headers that were not found, with their quotes.
};

Preprocessed preprocess(const fs::path& source);

/// Of a parameter, a field or a variable.
struct Declaration {
  std::string name;       ///< Empty if it has none.
  Tokens type;            ///< Without qualifiers and namespaces.
  int pointers = 0;       ///< An array counts as one.
  bool is_const = false;  ///< For a pointer, what it points to.
  std::vector<Tokens> extents;
  Tokens value;
};

Declaration parse_declaration(const Tokens& tokens);

struct Function {
  std::string name;
  std::string scope;  ///< Such as "ns::".
  bool is_kernel = false;
  std::vector<Declaration> template_parameters;
  std::vector<Declaration> parameters;
  Tokens launch_bounds;
  Tokens body;
  std::size_t begin = 0, end = 0;  ///< Among the source's tokens.
};

/// What a source declares outside functions, as far as that shows without a compiler.
struct Outline : Preprocessed {
  std::vector<Function> functions;
  Definitions aliases;
  Definitions structs;               ///< Their members.
  Definitions variables;             ///< The values of initialised ones, and of enumerators.
  std::vector<Declaration> symbols;  ///< __constant__ variables without a value.
};

Outline read_outline(const fs::path& source);

}  // namespace autotune::tuner::draft
