#pragma once

#include <array>
#include <set>

#include "tuner/draft/outline.hpp"

namespace autotune::tuner::draft {

/// The TOML value that the spec's reader refuses.
inline const std::string kTodo = "\"TODO\"";

/// `key = value`, or an argument. It is a TODO if its value has kTodo, and else a guess if it has a note.
struct Entry {
  std::string key;
  std::string value;  ///< TOML.
  std::string note;
};

/// A macro or a template parameter that the spec sets.
struct Knob {
  std::string name;  ///< In the spec.
  bool tuned = false;
  std::string type;  ///< If it stands for one.
};

/// What is known of a kernel, and the entries of its spec so far.
struct Plan {
  Plan(const Outline& source, const Function& function);

  const Outline& outline;
  const Function& kernel;
  Tokens body;         ///< With the built-ins in place of their copies, such as `tx`.
  Definitions locals;  ///< Each variable's first value.
  Tokens reached;      ///< The kernel, and all that it names, directly or not.
  Tokens tested;       ///< Names whose values directives in that code need.
  std::map<std::string, Knob, std::less<>> knobs;  ///< By their names in the source.
  Tokens sizes;
  std::array<std::string, 3> block{"1", "1", "1"};

  std::string instance;
  Tokens fixed;  ///< Numeric macros that are left alone.
  std::vector<Entry> constraints, args, symbols, constants, problem, params, launch;

  /// `wanted`, lengthened until neither the source nor the spec has such a name.
  [[nodiscard]] std::string fresh_name(std::string wanted) const;

  /// C++ arithmetic as an expression of the spec; empty if it is not one, or varies but must be `invariant`.
  [[nodiscard]] std::string translate(const Tokens& tokens, bool invariant, int depth = 0) const;

  /// Its value with the source's own macros.
  [[nodiscard]] std::optional<std::int64_t> number(const Tokens& tokens) const;

  /// The factors of what the body keeps `variable` below.
  [[nodiscard]] Tokens bound(std::string_view variable) const;

  /// Whether `tokens`, or the values of the variables in them, have `token`.
  [[nodiscard]] bool depends(const Tokens& tokens, std::string_view token) const;

  /// The template arguments, and what stands in <<< >>>, where the source first launches the kernel.
  [[nodiscard]] std::pair<std::vector<Tokens>, std::vector<Tokens>> host_launch() const;

  /// `declared` with aliases and macros written out.
  [[nodiscard]] Declaration resolved(Declaration declared) const;

  /// The spec's name for a resolved type; empty if it has none.
  [[nodiscard]] std::string type_name(const Tokens& type) const;
};

// The steps, in order.
void plan_knobs(Plan& plan);
void plan_sizes(Plan& plan);
void plan_arguments(Plan& plan);
void plan_launch(Plan& plan);

/// The factors of the number of elements that the body reaches through a pointer; none if that does not show.
Tokens extent_of(const Plan& plan, const std::string& buffer);

/// Every `index` of `buffer[index]` in the body.
std::vector<Tokens> subscripts(const Plan& plan, std::string_view buffer);

/// `text` as a TOML string.
std::string toml_string(std::string_view text);

std::string joined(const Tokens& tokens, std::string_view separator);

/// A TOML list of `first` and the others of `values`.
std::string value_list(std::optional<std::int64_t> first, const std::vector<std::int64_t>& values);

}  // namespace autotune::tuner::draft
