#pragma once

#include "tuner/problem/entry.hpp"

namespace autotune::tuner {

/// Reads the entries of a spec's `args` and `symbols`, and the parts that several kinds of argument share.
class ArgumentReader {
 public:
  const Spec& spec;  ///< With its constants and problem sizes.
  const Names& names;
  Entry verify;
  fs::path folder;                       ///< The spec's own, to which its paths are relative.
  std::vector<Argument>& inner_buffers;  ///< It gets the buffers that are fields of structs.

  [[nodiscard]] Argument read(const Entry& entry, bool passed) const;

  /// The name of a type, or of a constant or a derived value that holds one.
  [[nodiscard]] Type type_of(const Entry& entry) const;
  [[nodiscard]] Field field_of(const Entry& entry) const;
  /// The same for a local, which no caller passes, so that it carries no size.
  [[nodiscard]] Field local_field_of(const Entry& entry) const;
  /// Of an entry with a `size`, or with a `shape` and perhaps `strides`. It has no fill yet.
  [[nodiscard]] Array array_of(const Entry& entry) const;
  [[nodiscard]] std::vector<Axis> axes_of(const Entry& entry) const;
  [[nodiscard]] Fill fill_of(const Entry& entry) const;
  [[nodiscard]] static Access access_of(const Entry& entry) { return entry.choice(kAccessNames, Access::in); }
};

/// The argument or local whose name `entry` holds, as an index for Spec::operand.
std::size_t operand_named(const Entry& entry, const Spec& spec);

/// Adds what `alignment` and `present` read for each buffer among `args`, before those are read. `symbols`
/// counts the arguments that lie between them and the buffers of their structs.
void name_buffers(const Spec& spec, const std::vector<Entry>& args, std::size_t symbols, Names& names);

/// Whether bytes that are meant as `given` would be misread as the type of `parameter`, or the type that it
/// points to. A sign changes no layout, a vector is a row of its scalars, and a byte pointer suits anything.
bool is_misread(const Type& given, const jit::KernelParameter& parameter);

inline constexpr const char* kNeedsBuffer = "a pointer needs a buffer, which has a size";

}  // namespace autotune::tuner
