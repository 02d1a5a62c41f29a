#pragma once

#include "cli/init/host_launch.hpp"
#include "jit/compile/binary.hpp"

namespace autotune::init {

/// The TOML value that stands for what the user must fill in. The reader of specs refuses it.
inline const std::string kTodo = "\"TODO\"";

/// The threads of a one-dimensional block that are worth trying, the default first.
inline const std::vector<std::int64_t> kBlockSizes{256, 64, 128, 512, 1024};

/// One line of the spec. It is marked TODO if its value has kTodo, and otherwise CHECK if it has a note.
struct SpecLine {
  std::string key;
  std::string value;  ///< This is TOML text.
  std::string note;
};

/// A macro or a template parameter that the spec sets, as a parameter or as a constant.
struct Knob {
  std::string name;                   ///< Its name in the spec.
  std::string type;                   ///< The type that it stands for, if it is not a number.
  std::optional<std::int64_t> value;  ///< The value that the source gives it.
};

/// Whether the variables in some code are those of the kernel or those of the function that launches it.
enum class Side { kernel, host };

/// A parameter of the kernel, or a field of one.
struct Operand {
  Variable variable;
  bool is_struct = false;
  std::vector<Operand> fields;
};

/// What is known of a kernel, and the lines of its spec so far.
struct Draft {
  Draft(const ParsedSource& source, const FunctionDefinition& function);

  const ParsedSource& parsed;
  const FunctionDefinition& kernel;
  HostLaunch host;
  Tokens body;  ///< The kernel's body without casts, and with `threadIdx.x` in place of a copy such as `tx`.
  Definitions locals;  ///< The first value of each variable in the body.
  Tokens reached;      ///< The code of the kernel, and of all that it names, directly or not.
  Tokens tested;       ///< The names whose values the directives in that code need.
  std::map<std::string, Knob, std::less<>> knobs;  ///< The key is the name in the source.
  std::vector<Operand> operands;
  /// The kernel's parameters, resolved, with the fields of a struct in its place. `body` has `x` for `p.x`.
  std::vector<Variable> parameters;
  std::set<std::string> made_names;  ///< For parameters that have no name, and fields that share one.
  Strings sizes;                     ///< The kernel's parameters that are problem sizes.
  std::map<std::string_view, std::string>
      guessed;                       ///< The values of other integers, where a name suggests one.
  std::array<std::string, 3> block;  ///< An extent that is not known is empty, here and in `grid`.
  Strings grid;
  std::size_t rank = 1;  ///< The most sizes that make up a buffer or the grid.

  std::vector<jit::KernelParameter> compiled;  ///< The kernel's parameters, if it compiles.
  /// The value that the compiler gives a constant such as `Vector::size`. It is empty if there is none.
  std::function<std::string(const std::string&)> compiled_constant;
  std::string instance;  ///< The kernel's full name, with its template's arguments.
  Tokens fixed;          ///< The numeric macros that the spec leaves alone.
  std::vector<SpecLine> constraints, args, spec_locals, symbols, constants, problem, params, launch;

  /// `wanted`, lengthened until neither `code` nor the spec has such a name.
  [[nodiscard]] std::string fresh_name(std::string wanted, const Tokens& code) const;

  /// C++ arithmetic as an expression of the spec that can be used as a factor. It is empty if there is none.
  [[nodiscard]] std::string expression(const Tokens& tokens, Side side = Side::kernel, int depth = 0) const;

  /// Like `expression`, but also empty if the value depends on what is tuned, as a buffer's size must not.
  [[nodiscard]] std::string invariant(const Tokens& tokens, Side side = Side::kernel) const;

  /// The value of C++ arithmetic, if it depends on nothing that the spec names.
  [[nodiscard]] std::optional<std::int64_t> number(const Tokens& tokens, Side side = Side::kernel) const;

  /// The value of an expression of the spec's sizes when each of them is the same large number.
  [[nodiscard]] std::optional<std::int64_t> at_sample_sizes(std::string_view text) const;

  /// The tuned parameters, or the sizes, that an expression of the spec names, each as often as it does.
  [[nodiscard]] Strings parameters_in(std::string_view text) const;
  [[nodiscard]] Strings sizes_in(std::string_view text) const;

  /// Whether an expression from the host stays true at other sizes, which `rows * 4096` may not.
  [[nodiscard]] bool follows_sizes(std::string_view text) const;

  /// The factors of the limit that the body compares `variable` with. A variable may run to `n / 4` over
  /// vectors and then to `n` over the rest, so there is a choice between the first limit and the widest.
  enum class Limit { first, widest };
  [[nodiscard]] Strings limit_of(std::string_view variable, Limit which) const;

  /// The factors by which `code[index]` is multiplied, in its own product and in those that enclose it. A
  /// factor that a spec cannot express is empty.
  [[nodiscard]] Strings multipliers(const Tokens& code, std::size_t index) const;

  /// Whether `token` is among `tokens`, or in the value of a local variable that they depend on.
  [[nodiscard]] bool depends(const Tokens& tokens, std::string_view token) const {
    return has(closure(tokens, locals), token);
  }

  /// `variable` with the aliases and macros in its type written out. For a parameter of the kernel, the
  /// compiler has the last word, unless the type is one that the spec sets.
  [[nodiscard]] Variable resolved(Variable variable) const;

  /// What the compiler says of a parameter of the kernel. It is null for any other variable.
  [[nodiscard]] const jit::KernelParameter* as_compiled(const Variable& variable) const;

  /// The spec's name for a resolved type, and an expression of its bytes. Both are empty if it has no name.
  [[nodiscard]] std::string type_name(const Tokens& type) const;
  [[nodiscard]] std::string type_size(const Tokens& type) const;

  /// Whether a resolved type is a single integer of 32 bits or more.
  [[nodiscard]] bool is_index(const Tokens& type) const;
};

// These steps fill in a draft. Each needs those before it.
void draft_knobs(Draft& draft);
void flatten_structs(Draft& draft);
void draft_sizes(Draft& draft);
void draft_launch(Draft& draft);
void draft_arguments(Draft& draft);
void draft_problem(Draft& draft);

/// Fills in the draft's `args`, given the entry for each of its `parameters`.
using EntryOf = std::function<SpecLine(const Variable&)>;
void list_arguments(Draft& draft, const EntryOf& entry_of);

bool is_tensor_map(const Variable& variable);

/// The first value of each variable in some code.
Definitions first_values(const Tokens& body);

/// Whether a knob is named like the extent of a block.
bool names_threads(std::string_view name);

/// Whether the declaration of some __shared__ variable has `name` in it.
bool shapes_shared_memory(const Draft& draft, std::string_view name);

/// The factors of the number of elements that the body reaches in a buffer, or none if that does not show.
/// At `level` 1, it is that of a row of a table.
Strings extent_of(const Draft& draft, std::string_view buffer, int level = 0);

/// An expression that no index of `buffer` reaches, if the limits of all that its indices are made of show.
std::string bound_of(const Draft& draft, std::string_view buffer);

/// Whether an index of `array` is compared with an argument, as a mask's is with its width. Nothing else is
/// then a fair guess at its size.
bool bounded_by_argument(const Draft& draft, std::string_view array);

/// All sizes if they are few and the grid is known, since their product is then a fair guess at a buffer.
Strings whole_problem(const Draft& draft);

/// The index in each `buffer[index]` of the body. If there are very many, only the first and the last few.
std::vector<Tokens> subscripts(const Draft& draft, std::string_view buffer, int level = 0);

/// An expression without the brackets around all of it.
std::string bare(std::string expression);

/// An expression as a TOML string, or kTodo if it is empty.
inline std::string toml_expression(const std::string& text) {
  return text.empty() ? kTodo : toml_string(bare(text));
}

/// Like `toml_expression`, but an integer has no quotes.
inline std::string toml_value(const std::string& text) {
  return integer_literal(text) ? text : toml_expression(text);
}

/// A TOML list of `first` and the others of `values`.
std::string toml_list(std::optional<std::int64_t> first, std::vector<std::int64_t> values);

}  // namespace autotune::init
