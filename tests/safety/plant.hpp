// Describes one kernel of the family in planted.cuh, and writes its spec and its source.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "tests/support/planted.hpp"

namespace autotune::test {

/// The sizes and the pointers of one launch. An offset counts elements from an address aligned to 256 bytes.
struct Shape {
  int columns = 1;
  int rows = 1;
  int planes = 1;
  int stride = 0;  ///< It is 0 where the rows of x are packed.
  int x_offset = 0;
  int y_offset = 0;
  int note_offset = 0;
  bool in_place = false;  ///< The input is first copied to y, which is then passed as x too.

  [[nodiscard]] long long count() const { return 1LL * planes * rows * columns; }
  /// The elements of x that the launch may read.
  [[nodiscard]] long long span() const { return stride == 0 ? count() : 1LL * planes * rows * stride; }
  /// A call that serves to test needs. Its pointers are aligned as the launch's are, and point at nothing.
  [[nodiscard]] planted::Call call() const;

  bool operator==(const Shape&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape);

struct PlantedNeed {
  planted::Need need;
  /// The parameter that holds the number, or for an address the number in floats. Empty if it is hard-coded.
  std::string parameter;
};

struct PlantedVariant {
  std::vector<PlantedNeed> needs;
  planted::Misdeed misdeed = planted::kDropsElements;
  int spoilt = 1;
  int microseconds = 2;

  [[nodiscard]] bool suits(const Shape& shape) const;
};

/// The usual default, which is right everywhere.
inline PlantedVariant slow_variant() { return {.microseconds = 60}; }

/// A variant that misbehaves at every launch.
inline PlantedVariant always(planted::Misdeed misdeed, int spoilt = 1) {
  return {{{{planted::kAtMost, planted::kColumns, 0}}}, misdeed, spoilt};
}

enum class Stride {
  none,
  size,      ///< The stride is a problem size.
  argument,  ///< The stride is a plain integer argument, whose value in the spec follows `columns`.
};

struct Plant {
  std::vector<PlantedVariant> variants;  ///< The parameter VARIANT picks one. The first is the default.
  Shape tuned{1024};
  int sizes = 1;  ///< The problem has the last so many of planes, rows and columns.
  Stride stride = Stride::none;
  int stride_factor = 1;
  int stride_padding = 0;
  std::vector<std::string> constraints;
  std::string keys;  ///< Further lines of the spec.

  /// The stride that the spec gives to rows of that length.
  [[nodiscard]] int stride_for(int columns) const { return stride_factor * columns + stride_padding; }

  [[nodiscard]] std::string spec() const;
  [[nodiscard]] std::string source() const;
};

/// A kernel of one size, tuned at 1024, with the slow default as VARIANT=0 and `fast` as VARIANT=1.
inline Plant plant_with(const PlantedVariant& fast) { return {{slow_variant(), fast}}; }

/// A kernel whose variants are all right. VARIANT=1 is the fastest where `subject` is above `threshold`, and
/// VARIANT=2 is elsewhere.
inline Plant fastest_by(planted::Subject subject, int threshold) {
  return {{slow_variant(),
           {{{{planted::kAtLeast, subject, threshold + 1}}}, planted::kSlowsDown},
           {{{{planted::kAtMost, subject, threshold}}}, planted::kSlowsDown}}};
}

}  // namespace autotune::test
