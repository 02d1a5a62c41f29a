#pragma once

#include <set>
#include <string_view>
#include <vector>

// The shape of a C++ file, as far as it shows without preprocessing. All views point into the file's text.
namespace autotune::jit {

using Tokens = std::vector<std::string_view>;
using Words = std::set<std::string_view>;

/// The text from the first of `tokens` to the last.
inline std::string_view text_of(const Tokens& tokens) {
  return {tokens.front().data(), tokens.back().data() + tokens.back().size()};
}

/// A line for the preprocessor, from its '#' on.
struct Directive {
  Tokens tokens;

  [[nodiscard]] std::string_view word(std::size_t index) const {
    return index < tokens.size() ? tokens[index] : std::string_view();
  }
  [[nodiscard]] std::string_view kind() const { return word(1); }
  [[nodiscard]] std::string_view subject() const { return word(2); }

  /// What it includes, without brackets or quotes. Empty unless it is an #include that spells that out.
  [[nodiscard]] std::string_view header() const;
};

/// The macro that `directives[index]` and the next define only if nothing else has, or else nothing.
std::string_view default_given(const std::vector<Directive>& directives, std::size_t index);

/// What stands in a namespace or a class, up to its semicolon or the end of its body.
struct Declaration {
  enum class Kind { function, type, variable, other };

  Kind kind = Kind::other;
  Tokens tokens;  ///< Without any directives among them.
  Tokens head;    ///< Those before any body, initialiser or parameters, and outside all brackets.
  Tokens names;   ///< What it declares, and perhaps a few more.
  Tokens template_parameters;
  std::string_view specialized;  ///< The template of which it is a specialisation, if it is one.
  std::string_view scope;        ///< The outermost namespace around it, or the macro that opens that.
  bool has_body = false;
  bool is_fragment = false;  ///< It is a whole file that other declarations include; see fragments.hpp.
  std::vector<Declaration> members;
  std::vector<std::pair<std::string_view, const Declaration*>> fragments;  ///< Each with its #include line.
};

struct Outline {
  std::vector<Directive> directives;
  std::vector<Declaration> declarations;
  Tokens namespaces;
};

/// Where the branches of an #if each open a bracket, only the first of each #if is read. What is not read, or
/// a whole file whose brackets do not pair up, becomes one declaration of the kind `other`.
Outline outline_of(std::string_view text);

}  // namespace autotune::jit
