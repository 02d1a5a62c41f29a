#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "jit/source/tokens.hpp"

// Expands macros as the preprocessor does, as far as their definitions are known.
namespace autotune::jit {

struct Macro {
  /// `directive` is the #define, from its '#' on.
  explicit Macro(const Tokens& directive);

  bool takes_arguments = false;
  bool variadic = false;  ///< The last parameter takes all further arguments.
  Tokens parameters;
  Tokens body;
};

/// What is known of a name at one place in a source.
struct MacroState {
  std::optional<bool> defined = false;  ///< Empty if only the compiler can tell.
  const Macro* macro = nullptr;         ///< Null unless it is defined, and its text is known.
};

using MacroLookup = std::function<MacroState(std::string_view name)>;

/// The scanner gives a number such as `1.5e-3f` in parts, and this puts them together.
Tokens with_whole_numbers(const Tokens& parts);

/// `tokens` as one line, in which only those touch that did so in their source.
std::string line_of(const Tokens& tokens);

/// Its results point into the macros, the input and the Expander itself.
class Expander {
 public:
  explicit Expander(MacroLookup lookup) : lookup_(std::move(lookup)) {}

  /// A name whose text is not known stays as it is. The result is empty if the compiler might make something
  /// else of it than of `tokens`, or if it would be huge.
  std::optional<Tokens> expand(const Tokens& tokens);

  /// The same for the condition of an #if, where `defined X` becomes "1", "0" or, if that is not known, "?1".
  std::optional<Tokens> expand_condition(const Tokens& tokens);

 private:
  bool rescan(const Tokens& tokens, Tokens& out);
  bool substitute(const Macro& macro, const std::vector<Tokens>& arguments, Tokens& out);
  std::optional<std::vector<Tokens>> take_arguments(const Macro& macro, Tokens& stack);
  std::string_view take(Tokens& stack);
  std::string_view take_defined(Tokens& stack);
  [[nodiscard]] bool may_expand(std::string_view token) const;

  MacroLookup lookup_;
  std::deque<std::string> made_;  ///< The tokens that `#` and `##` have made.
  Tokens active_;                 ///< The macros that are being expanded.
  std::size_t steps_left_ = 0;
  int depth_ = 0;
  bool in_condition_ = false;
};

}  // namespace autotune::jit
