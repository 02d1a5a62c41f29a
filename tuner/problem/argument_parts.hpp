// What arguments of all kinds are made of.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "cache/key.hpp"
#include "jit/compile/binary.hpp"
#include "jit/cuda/objects.hpp"
#include "tuner/expr/expression.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::tuner {

struct Argument;
class ArgumentReader;
class Entry;

/// A number passed by value: a whole argument, or a field of a struct.
struct Field {
  std::string name;
  Type type;
  std::int64_t offset = 0;
  Expression value;
  std::optional<std::size_t> carries;  ///< The problem size that it is named after.

  /// Writes `number` to its place in `bytes`. A vector takes one number for all of its lanes, or a list, and
  /// a complex number its real part, or a list. Throws an input Error if that does not fit the type.
  void write(const Value& number, char* bytes) const;
};

/// What an array holds before a launch.
struct Fill {
  // Its numbers are in the digests of cache format 1, so only append.
  enum class Kind { unspecified, constant, random, generated, npy_file, raw_file, normal };

  Kind kind = Kind::unspecified;
  Expression value;  ///< The constant, the generator, the low end of the random range, or the mean.
  Expression high;   ///< The end of the random range, which is never reached, or the standard deviation.
  fs::path file;

  /// Whether it can make any number of elements that differ.
  [[nodiscard]] bool varies() const {
    return kind == Kind::random || kind == Kind::normal || kind == Kind::generated;
  }
};

inline constexpr std::size_t kMaxRank = 8;

/// One axis of a buffer that has a shape. Both numbers count elements.
struct Axis {
  Expression extent;
  Expression stride;
};

/// The elements in GPU memory that an argument refers to.
struct Array {
  Type type;
  std::vector<Expression> extents;  ///< The one whose elements are adjacent comes first.
  Fill fill;
  Fill expected;  ///< If specified, it stands in for the reference's output.
  /// A buffer's shape, in the spec's order. Its one extent then spans from its first element to its last.
  std::vector<Axis> axes;
  /// Set for a table: how many pointers it has. Its elements are those of all their rows.
  std::optional<Expression> pointers;
};

/// Where a struct holds the address of a buffer.
struct Place {
  std::size_t argument = 0;
  std::int64_t offset = 0;
};

/// An argument that a caller can pass as one number.
struct PassedNumber {
  Type type;
  std::string description;  ///< It completes "the argument must be ...".
};

}  // namespace autotune::tuner
