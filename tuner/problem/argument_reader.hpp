#pragma once

#include "tuner/problem/entry.hpp"

namespace autotune::tuner {

/// Reads the entries of a spec's `args` and `symbols`, and the parts that several kinds of argument share.
class ArgumentReader {
 public:
  const Spec& spec;  ///< With its constants and problem sizes.
  const Names& names;
  Entry verify;
  fs::path folder;  ///< The spec's own, to which its paths are relative.

  [[nodiscard]] Argument read(const Entry& entry, bool passed) const;

  /// The name of a type, or of a constant that holds one.
  [[nodiscard]] Type type_of(const Entry& entry) const;
  [[nodiscard]] Field field_of(const Entry& entry) const;
  [[nodiscard]] Fill fill_of(const Entry& entry) const;
  [[nodiscard]] static Access access_of(const Entry& entry) { return entry.choice(kAccessNames, Access::in); }
};

/// Whether bytes that are meant as `given` would be misread as the type of `parameter`, or the type that it
/// points to. A sign changes no layout, a vector is a row of its scalars, and a byte pointer suits anything.
bool is_misread(const Type& given, const jit::KernelParameter& parameter);

inline constexpr const char* kNeedsBuffer = "a pointer needs a buffer, which has a size";

}  // namespace autotune::tuner
