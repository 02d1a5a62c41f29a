#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tuner/expr/scalar.cuh"
#include "tuner/expr/value.hpp"

namespace autotune::tuner {

/// The type of an argument or of a buffer's elements: a scalar, a complex number, or one of CUDA's vectors
/// such as float4.
struct Type {
  Scalar scalar;
  int lanes = 1;
  bool complex = false;  ///< Its two lanes are a real and an imaginary part.

  [[nodiscard]] std::int64_t bytes() const { return std::int64_t{scalar.bytes} * lanes; }
  [[nodiscard]] std::int64_t alignment() const;
  [[nodiscard]] bool floating() const { return scalar.family == Scalar::floating; }

  /// "float32", "int64", "float32x4", "complex64".
  [[nodiscard]] std::string name() const;
};

bool same_scalar(Scalar a, Scalar b);

/// Takes the names of NumPy, C++ and CUDA: "float32", "float", "unsigned int", "__half", "float4".
std::optional<Type> find_type(std::string_view name);

/// The names to offer when `find_type` fails.
std::vector<std::string> type_names();

/// The bits of a number in `type`; empty if it has no such value.
std::optional<Bits> encode(Scalar type, const Value& value);

/// Whether `type` has a value for each number from `low` up to, but without, `high`.
bool holds_range(Scalar type, double low, double high);

}  // namespace autotune::tuner
