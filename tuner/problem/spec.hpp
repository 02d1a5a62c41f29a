#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tuner/problem/local.hpp"
#include "tuner/problem/objective.hpp"

namespace autotune::tuner {

inline constexpr std::size_t kMaxSpecBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxNames = 256;  ///< The limit for parameters, for sizes and for arguments.
inline constexpr std::size_t kMaxArguments = 2 * kMaxNames;  ///< With symbols, and the buffers of structs.
inline constexpr std::size_t kMaxSteps = 32;
inline constexpr std::size_t kMaxConstraints = 4096;
inline constexpr std::size_t kMaxListItems = 100'000;  ///< The limit for a list that a file spells out.

/// What an allocator gives. A pointer that is aligned to more counts as aligned to this.
inline constexpr std::int64_t kFullAlignment = 256;

/// Stands for the alignment of an optional buffer that is null.
inline constexpr std::int64_t kAbsentAlignment = 2 * kFullAlignment;

/// A value for each of a spec's parameters, in their order.
using Config = std::vector<Value>;

/// Names with values, as a user gives them.
using Settings = std::vector<std::pair<std::string, Value>>;

struct Parameter {
  std::string name;
  Expression values;
  std::optional<Value> preferred;  ///< Its value in the default configuration, if that is not its first.
  bool as_constant = false;        ///< The source sees a constexpr int in place of a macro.
};

using Shape = std::array<Expression, 3>;

inline Shape unit_shape() { return {Expression(1), Expression(1), Expression(1)}; }

struct LaunchRules {
  Shape block = unit_shape();
  Shape grid = unit_shape();
  Shape cluster = unit_shape();
  Expression shared;
  bool cooperative = false;

  /// The block's three extents, the cluster's, the shared bytes, and then the grid's three.
  [[nodiscard]] std::array<Expression, 10> all() const {
    return {block[0],   block[1], block[2], cluster[0], cluster[1],
            cluster[2], shared,   grid[0],  grid[1],    grid[2]};
  }
};

/// A kernel of the source, and how to launch it.
struct Step {
  std::string kernel;
  LaunchRules launch;
  std::vector<std::size_t> operands;  ///< What the kernel takes, as indices for Spec::operand.
  std::vector<std::size_t> locals;    ///< The indices of all that those need, rising.
  Expression when{Value(true)};
  bool dependent = false;  ///< As in jit::Geometry, where another step runs before it.
  std::size_t number = 0;  ///< Its index among the spec's steps. The reference has the one after the last.
  std::string origin;
};

using Steps = std::vector<const Step*>;

/// How one problem size is divided into classes, each of which shares a winner.
struct Dispatch {
  bool exact = false;                ///< Each value is a class.
  std::vector<std::int64_t> bounds;  ///< The largest value of each class, rising. Powers of two follow them.
};

/// A function of the application that says what is right. Only its name is stored.
struct CallbackName {
  std::string name;     ///< Empty if there is none.
  bool judges = false;  ///< It judges outputs, as against writing the right ones.

  explicit operator bool() const { return !name.empty(); }
  [[nodiscard]] const char* role() const { return judges ? "judge" : "reference"; }
};

/// A tuning problem, whichever format it was written in.
///
/// Its expressions read slots in this order: the parameters, the problem sizes, those of Builtin, and then
/// the alignment of each argument.
struct Spec {
  enum Builtin : std::size_t { sm_count, cc, max_shared, blocks_per_sm, element_index, builtin_count };

  std::string name;
  std::string description;
  std::string origin;  ///< The file, as the user named it.
  fs::path source;
  std::string source_origin;
  std::vector<std::string> options;
  std::vector<std::string> varied_options;  ///< Those that name a parameter in braces.
  std::vector<fs::path> include_folders;
  std::vector<std::string> included_first;  ///< The headers of -include options.
  std::string processor_option;             ///< An option such as -march, which no compiler gets.
  std::string compiler;                     ///< As in jit::Recipe.
  std::string target;                       ///< A request of jit/cuda/target.hpp.

  Settings constants;
  Settings changed_constants;  ///< Those whose values come from outside the spec, and differ from its own.
  std::vector<std::pair<std::string, Expression>> extra_macros;  ///< Defined only if the source names them.
  std::vector<Parameter> parameters;
  std::vector<std::string> size_names;
  Sizes default_sizes;
  std::vector<std::pair<std::string, std::string>> derived;  ///< As written, for people to read.
  std::vector<Expression> constraints;
  /// Those that are passed, then the other symbols, and last the buffers of structs.
  std::vector<Argument> arguments;
  std::vector<Local> locals;
  std::vector<Step> steps;  ///< One at least.
  Objective objective;

  /// Its outputs are the right ones, unless there is expected data. Without it, the default configuration's
  /// are.
  std::optional<Step> reference;
  CallbackName callback;  ///< It goes before all of those, but only on an application's own arguments.
  std::vector<Sizes> verify_sizes;
  bool verify_misaligned = false;     ///< Each of `verify_sizes` is checked again with misaligned buffers.
  bool constraints_complete = false;  ///< The author's word that the constraints state every need.
  std::vector<Dispatch> dispatch;     ///< One for each problem size, or none for powers of two.

  /// What a launch moves and computes. They only turn a time into a rate.
  std::optional<Expression> bytes;
  std::optional<Expression> flops;

  /// Why it cannot be compiled or run, though its space can be counted; empty if it can.
  std::string defect;

  [[nodiscard]] std::size_t size_slot(std::size_t index) const { return parameters.size() + index; }
  [[nodiscard]] std::size_t slot(Builtin which) const { return size_slot(size_names.size()) + which; }
  [[nodiscard]] std::size_t alignment_slot(std::size_t argument) const {
    return slot(builtin_count) + argument;
  }
  [[nodiscard]] std::size_t slot_count() const { return alignment_slot(arguments.size()); }

  /// The arguments, and after them the locals.
  [[nodiscard]] const Argument& operand(std::size_t index) const {
    return index < arguments.size() ? arguments[index] : locals[index - arguments.size()];
  }
  [[nodiscard]] std::vector<std::string> operand_names() const;

  /// The operands of a step that names none.
  [[nodiscard]] std::vector<std::size_t> passed_operands() const;

  /// Whether `step` always runs, and takes just what the caller passes.
  [[nodiscard]] bool is_plain(const Step& step) const;

  /// Its steps, and then its reference kernel.
  [[nodiscard]] Steps all_steps() const;

  /// All that decides which steps run, how they are launched and which values they get.
  [[nodiscard]] std::vector<Expression> launch_expressions() const;

  /// The problem size of which `expression` is just the name.
  [[nodiscard]] std::optional<std::size_t> size_named_by(const Expression& expression) const;

  /// A table whose rows may overlap another buffer, with one of the two written; null if there is none. A
  /// launch cannot see that, so no check covers it.
  [[nodiscard]] const Argument* table_that_may_overlap() const;

  /// Whether only an application's own arguments can serve to tune it at other sizes.
  [[nodiscard]] bool needs_real_arguments() const {
    return callback || std::ranges::any_of(arguments, &Argument::has_any_size);
  }

  [[nodiscard]] bool compares_an_output() const {
    return std::ranges::any_of(arguments, [](const Argument& argument) {
      return argument.is_output() && argument.buffer()->tolerance.compare != Compare::none;
    });
  }

  /// The files that its arguments' data comes from.
  [[nodiscard]] std::vector<fs::path> data_files() const;

  /// Whether `argument` is an integer whose value follows the parameters, so that each variant sets it.
  [[nodiscard]] bool is_computed(const Argument& argument) const;
};

/// The spec's default sizes, with those that `given` names replaced.
Sizes choose_sizes(const Spec& spec, const Settings& given);

/// "BLOCK=256 UNROLL=4".
std::string config_text(const Spec& spec, const Config& config);
std::string sizes_text(const Spec& spec, const Sizes& sizes);

}  // namespace autotune::tuner
