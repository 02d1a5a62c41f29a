#pragma once

#include <array>

#include "cli/init/outline.hpp"

namespace autotune::tuner::draft {

/// What the source's first launch of a kernel says, without casts. Whatever it does not say is empty. A
/// chain such as `dims.x` or `a.size(0)` is one token.
struct Host {
  Host(const Outline& outline, const Function& kernel);

  std::vector<Tokens> template_arguments;
  std::array<Tokens, 3> grid, block;
  Tokens shared;
  Definitions arguments, allocations;  ///< By the kernel's parameters: what is passed, and its bytes.
  Definitions values;                  ///< Of variables and macros, at the launch.
  std::map<std::string, std::string, std::less<>> names;  ///< What its variables stand for in the spec.

  /// `tokens`, then its value for as long as it is a single name.
  [[nodiscard]] std::vector<Tokens> copies(const Tokens& tokens) const;

  /// Lets `tokens`, and the variables that it copies, stand for `name`.
  void bind(const Tokens& tokens, const std::string& name);

  /// The end of a note that quotes `tokens` in the spec's names; empty if there are none.
  [[nodiscard]] std::string quote(std::string_view verb, const Tokens& tokens) const;
};

}  // namespace autotune::tuner::draft
