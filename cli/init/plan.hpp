#pragma once

#include "cli/init/host.hpp"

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
  std::string name;                   ///< In the spec.
  std::string type;                   ///< If it stands for one.
  std::optional<std::int64_t> value;  ///< The source's own.
};

/// Whose variables an expression names.
enum class Side { kernel, host };

/// What is known of a kernel, and the entries of its spec so far.
struct Plan {
  Plan(const Outline& source, const Function& function);

  const Outline& outline;
  const Function& kernel;
  Host host;
  Tokens body;         ///< With the built-ins in place of their copies, such as `tx`.
  Definitions locals;  ///< Each variable's first value.
  Tokens reached;      ///< The kernel, and all that it names, directly or not.
  Tokens tested;       ///< Names whose values directives in that code need.
  std::map<std::string, Knob, std::less<>> knobs;  ///< By their names in the source.
  Tokens sizes;
  std::array<std::string, 3> block;
  Tokens grid;           ///< An extent that is not known is empty.
  std::size_t rank = 1;  ///< The most sizes that make up a buffer or the grid.

  std::string instance;
  Tokens fixed;  ///< Numeric macros that are left alone.
  std::vector<Entry> constraints, args, symbols, constants, problem, params, launch;

  /// `wanted`, lengthened until neither `code` nor the spec has such a name.
  [[nodiscard]] std::string fresh_name(std::string wanted, const Tokens& code) const;

  /// C++ arithmetic as a factor in an expression of the spec; empty if it is not one.
  [[nodiscard]] std::string translate(const Tokens& tokens, Side side = Side::kernel, int depth = 0) const;

  /// The same, but empty too if it depends on what is tuned, as a buffer's size must not.
  [[nodiscard]] std::string invariant(const Tokens& tokens, Side side = Side::kernel) const;

  /// Its value, if it names nothing of the spec.
  [[nodiscard]] std::optional<std::int64_t> number(const Tokens& tokens, Side side = Side::kernel) const;

  /// The parameters, and the sizes, that an expression of the spec names, each as often as it does.
  [[nodiscard]] Tokens parameters_in(std::string_view expression) const;
  [[nodiscard]] Tokens sizes_in(std::string_view expression) const;

  /// Whether an expression from the host stays true at other sizes, which `rows * 4096` may not.
  [[nodiscard]] bool follows_sizes(std::string_view expression) const;

  /// A variable may run to `n / 4` over vectors, and then to `n` over the rest.
  enum class Bound { first, widest };

  /// The factors of what the body keeps `variable` below.
  [[nodiscard]] Tokens bound(std::string_view variable, Bound which = Bound::first) const;

  /// Whether `tokens`, or the values of the variables in them, have `token`.
  [[nodiscard]] bool depends(const Tokens& tokens, std::string_view token) const;

  /// `declared` with aliases and macros written out.
  [[nodiscard]] Declaration resolved(Declaration declared) const;

  /// The spec's name for a resolved type; empty if it has none.
  [[nodiscard]] std::string type_name(const Tokens& type) const;

  /// The bytes of a resolved type, as an expression of the spec; empty if the spec has no name for it.
  [[nodiscard]] std::string type_size(const Tokens& type) const;

  /// Whether a resolved type is a single integer of 32 bits or more.
  [[nodiscard]] bool is_index(const Tokens& type) const;
};

// The steps, in order.
void plan_knobs(Plan& plan);
void plan_sizes(Plan& plan);
void plan_launch(Plan& plan);
void plan_arguments(Plan& plan);
void plan_problem(Plan& plan);

/// What the token at `index` is multiplied by, within its own product and those that enclose it. A factor
/// that a spec cannot express is empty.
Tokens multipliers(const Plan& plan, const Tokens& code, std::size_t index);

/// Whether a knob is named like the extent of a block.
bool names_threads(std::string_view name);

bool shapes_shared_memory(const Plan& plan, std::string_view name);

/// The factors of the number of elements that the body reaches through a pointer; none if that does not show.
Tokens extent_of(const Plan& plan, const std::string& buffer);

/// As a mask is by its width, in which case nothing else is a fair guess at its size.
bool bounded_by_argument(const Plan& plan, std::string_view array);

/// The sizes, if they are few and the grid is known, so that their product is a fair guess at any buffer.
Tokens whole_problem(const Plan& plan);

/// Every `index` of `buffer[index]` in the body.
std::vector<Tokens> subscripts(const Plan& plan, std::string_view buffer);

/// `text` as a TOML string.
std::string toml_string(std::string_view text);

/// An expression without the brackets around all of it.
std::string bare(std::string expression);

/// An expression as a TOML value; kTodo if it is empty.
std::string toml_expression(const std::string& expression);

/// A TOML list of `first` and the others of `values`.
std::string value_list(std::optional<std::int64_t> first, const std::vector<std::int64_t>& values);

}  // namespace autotune::tuner::draft
