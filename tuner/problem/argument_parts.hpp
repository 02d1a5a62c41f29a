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
};

/// What an array holds before a launch.
struct Fill {
  // Its numbers are in the digests of cache format 1, so only append.
  enum class Kind { unspecified, constant, random, generated, npy_file, raw_file };

  Kind kind = Kind::unspecified;
  Expression value;  ///< The constant, the generator, or the low end of the random range.
  Expression high;   ///< The end of the random range, which is never reached.
  fs::path file;
};

/// The elements in GPU memory that an argument refers to.
struct Array {
  Type type;
  std::vector<Expression> extents;  ///< The one whose elements are adjacent comes first.
  Fill fill;
  Fill expected;  ///< If specified, it stands in for the reference's output.
};

/// An argument that a caller can pass as one number.
struct PassedNumber {
  Type type;
  std::string description;  ///< It completes "the argument must be ...".
};

}  // namespace autotune::tuner
