#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "jit/cuda/texture_layout.hpp"
#include "tuner/expr/expression.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::tuner {

inline constexpr std::size_t kMaxSpecBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxNames = 256;  ///< Of parameters, of problem sizes and of arguments, each.
inline constexpr std::size_t kMaxConstraints = 4096;
inline constexpr std::size_t kMaxListItems = 100'000;  ///< Of a list that a file spells out.

/// A value for each of a spec's parameters, in their order.
using Config = std::vector<Value>;

/// A value for each of a spec's problem sizes, in their order.
using Sizes = std::vector<std::int64_t>;

/// Names with values, as a user gives them.
using Settings = std::vector<std::pair<std::string, Value>>;

struct Parameter {
  std::string name;
  Expression values;
  std::optional<Value> preferred;  ///< Its value in the default configuration, if that is not its first.
  bool as_constant = false;        ///< The source sees a constexpr int in place of a macro.
};

/// What a buffer holds before a launch.
struct Fill {
  // Its numbers are in the digests of cache format 1, so only append.
  enum class Kind { unspecified, constant, random, generated, npy_file, raw_file };

  Kind kind = Kind::unspecified;
  Expression value;  ///< The constant, the generator, or the low end of the random range.
  Expression high;   ///< The end of the random range, which is never reached.
  fs::path file;
};

enum class Compare {
  elements,   ///< Each element with the reference's of the same index.
  any_order,  ///< The same, after both have been sorted.
  none,
};

inline constexpr std::array<std::string_view, 3> kCompareNames{"elements", "any_order", "none"};

/// How near to the reference's an output must be.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
  double mismatches = 0;  ///< The share of the elements that may be out of tolerance.
  Compare compare = Compare::elements;
};

enum class Access {  // Its numbers are in the digests of cache format 1, so only append.
  in,
  out,
  inout,
  scratch,       ///< A work area: the kernel may read and write it, but it is neither an input nor an output.
  partial_sums,  ///< An output that configurations divide differently, so that only its total is compared.
};

inline constexpr std::array<std::string_view, 5> kAccessNames{"in", "out", "inout", "scratch",
                                                              "partial_sums"};

/// A number passed by value: a whole argument, or a field of a struct.
struct Field {
  std::string name;
  Type type;
  std::int64_t offset = 0;
  Expression value;
  std::optional<std::size_t> carries;  ///< The problem size that it is named after.
};

struct TextureRules {
  std::vector<Expression> extents;  ///< One to three, in texels, the width first.
  jit::Sampling sampling;
};

struct Argument {
  std::string name;
  std::string origin;  ///< Where it stands in the spec, for messages.

  // By value.
  std::vector<Field> fields;
  bool is_struct = false;
  std::int64_t bytes = 8;  ///< Of the kernel's parameter.

  // A buffer.
  Type type;
  std::optional<Expression> size;  ///< In elements.
  Access access = Access::in;
  Fill fill;
  Fill expected;  ///< If specified, it stands in for the reference's output.
  Tolerance tolerance;
  bool passed = true;   ///< The kernel takes it as a parameter.
  bool symbol = false;  ///< It is copied to the __constant__ or __device__ variable of its name.

  /// A texture is no buffer: its handle is passed by value, as its one field. `type` and `fill` are its
  /// texels'.
  std::optional<TextureRules> texture;

  [[nodiscard]] bool is_buffer() const { return size.has_value(); }
  [[nodiscard]] bool written() const { return is_buffer() && access != Access::in; }
  [[nodiscard]] bool is_output() const { return written() && access != Access::scratch; }
};

using Shape = std::array<Expression, 3>;

inline Shape unit_shape() { return {Expression(1), Expression(1), Expression(1)}; }

struct LaunchRules {
  Shape block = unit_shape();
  Shape grid = unit_shape();
  Shape cluster = unit_shape();
  Expression shared;
  bool cooperative = false;
};

/// How one problem size is divided into classes, each of which shares a winner.
struct Dispatch {
  bool exact = false;                ///< Each value is a class.
  std::vector<std::int64_t> bounds;  ///< The largest value of each class, rising. Powers of two follow them.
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
  std::string kernel;
  std::vector<std::string> options;
  std::vector<fs::path> include_folders;
  std::string target;  ///< A request of jit/cuda/target.hpp.

  Settings constants;
  std::vector<std::pair<std::string, Expression>> extra_macros;  ///< Defined only if the source names them.
  std::vector<Parameter> parameters;
  std::vector<std::string> size_names;
  Sizes default_sizes;
  std::vector<std::pair<std::string, std::string>> derived;  ///< As written, for people to read.
  std::vector<Expression> constraints;
  std::vector<Argument> arguments;  ///< Those that are passed come first, in the kernel's order.
  LaunchRules launch;

  std::string reference;  ///< A kernel in the same source; empty to use the default configuration.
  LaunchRules reference_launch;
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

  /// Whether `argument` is an integer whose value follows the parameters, so that each variant sets it.
  [[nodiscard]] bool is_computed(const Argument& argument) const;
};

/// The spec's default sizes, with those that `given` names replaced.
Sizes choose_sizes(const Spec& spec, const Settings& given);

/// "BLOCK=256 UNROLL=4".
std::string config_text(const Spec& spec, const Config& config);
std::string sizes_text(const Spec& spec, const Sizes& sizes);

}  // namespace autotune::tuner
