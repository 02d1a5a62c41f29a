#pragma once

#include <optional>
#include <utility>

#include "jit/source/tokens.hpp"

// The directives and declarations of C++ text, as far as they show without expanding a macro. The translation
// outlines each file as it is written, and `autotune init` outlines the code that the conditions select.
namespace autotune::jit {

/// A line for the preprocessor, from its '#' on. In `#define A 1` the kind is "define" and the subject "A".
struct Directive {
  Tokens tokens;

  [[nodiscard]] std::string_view kind() const { return at(tokens, 1); }
  [[nodiscard]] std::string_view subject() const { return at(tokens, 2); }
  [[nodiscard]] bool is_condition() const { return kind().starts_with("if") || kind().starts_with("elif"); }

  /// What it includes, without brackets or quotes. It is empty unless this #include spells the name out.
  [[nodiscard]] std::string_view header() const;

  /// The index of the file that it includes, if that is one of the `count` files of the snapshot (Sources).
  [[nodiscard]] std::optional<std::size_t> own_file(std::size_t count) const;
};

/// Whether `directives[index]` is an `#ifndef A`, however spelt, and the next directive defines A.
bool guards_default(const std::vector<Directive>& directives, std::size_t index);

/// What stands in a namespace or a class, up to its semicolon or the end of its body.
struct Declaration {
  enum class Kind { function, type, variable, other };

  Kind kind = Kind::other;
  Tokens tokens;  ///< All of its tokens, without any directives that stand among them.
  Tokens head;    ///< The tokens before any body, initialiser or parameters that are outside all brackets.
  Tokens names;   ///< The names that it declares, and perhaps a few more.
  Tokens template_parameters;
  Tokens namespaces;             ///< The names of the namespaces around it, the outermost first.
  std::string_view scope;        ///< The outermost namespace around it, or the macro that opens that.
  std::string_view specialized;  ///< The template of which it is a specialisation, if it is one.
  bool has_body = false;
  bool is_fragment = false;  ///< It is a whole file that is included only inside other declarations.
  std::vector<Declaration> members;
  std::vector<std::pair<std::string_view, const Declaration*>> fragments;  ///< Each with its #include line.
};

struct Outline {
  std::vector<Directive> directives;
  std::vector<Declaration> declarations;
  Tokens namespaces;  ///< The tokens that open its namespaces, such as `namespace` and `detail`.
};

/// Cuts text into its directives, each of which starts with "#", and the runs of code between them.
std::vector<Tokens> split_at_directives(std::string_view text);

/// Outlines code that has no directives. An operator such as `::` may be one token or several.
Outline outline_of_code(const Tokens& code);

/// Outlines a file. Where the branches of an #if each open a bracket, only the first branches are read. The
/// rest, or a whole file whose brackets do not pair up, becomes one declaration of the kind `other`.
Outline outline_of(std::string_view text);

/// Whether `word` begins an attribute of a type or a variable, as in `__align__(16)`.
inline bool is_attribute(std::string_view word) { return among(word, "__attribute__ __align__ alignas"); }

}  // namespace autotune::jit
