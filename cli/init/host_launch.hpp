#pragma once

#include <array>

#include "tuner/parse/parsed_source.hpp"

namespace autotune::init {

using namespace parse;

/// What the source's first `<<<...>>>` launch of a kernel says, without casts. Whatever it does not say is
/// empty. A chain such as `dims.x` or `a.size(0)` is one token here.
class HostLaunch {
 public:
  HostLaunch(const ParsedSource& parsed, const FunctionDefinition& kernel);
  HostLaunch(const HostLaunch&) = delete;

  std::vector<Tokens> template_arguments;
  std::array<Tokens, 3> grid, block;
  Tokens shared;
  Definitions arguments;    ///< What is passed for each of the kernel's parameters.
  Definitions allocations;  ///< The bytes that cudaMalloc was asked for, for each of those that is a buffer.
  Definitions values;       ///< The values that variables and macros have at the launch.
  std::map<std::string_view, std::string> names;  ///< What the host's variables stand for in the spec.

  /// `tokens`, then their value, then that one's value and so on, for as long as each is a single name.
  [[nodiscard]] std::vector<Tokens> copies(const Tokens& tokens) const;

  /// Lets `tokens`, and the variables that they copy, stand for the spec's `name`.
  void bind(const Tokens& tokens, std::string_view name);

  /// Text such as "; the host passes `n / 2`" for the end of a note. It is empty if there are no `tokens`.
  [[nodiscard]] std::string quote(std::string_view verb, const Tokens& tokens) const;

 private:
  std::string_view make_token(std::string text) { return *made_tokens_.insert(std::move(text)).first; }
  Tokens with_callers(const ParsedSource& parsed, const FunctionDefinition& function, Tokens code);
  Tokens with_chains_joined(const Tokens& code);
  void forget_changes(const Tokens& code);
  void read_values(const Tokens& code);
  std::array<Tokens, 3> shape_of(const Tokens& given);

  std::set<std::string> made_tokens_;  ///< The text of the tokens that are no part of the source.
};

}  // namespace autotune::init
