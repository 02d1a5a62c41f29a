// A case is all that a guard knows of a launch: its sizes, its traits, and which of its buffers overlap.
#pragma once

#include <span>

#include "tuner/problem/binding.hpp"

namespace autotune::tuner {

/// Something besides the sizes that a kernel may have needs of: the alignment of a buffer, or an integer that
/// the caller passes and that carries no size.
struct Trait {
  std::string name;
  std::size_t argument = 0;
  Type type;                     ///< Of the integer, or of the buffer's elements.
  const Field* field = nullptr;  ///< The integer; null for a buffer.
  /// The sizes on which the integer's value in the spec depends, if it depends on nothing else.
  std::vector<std::size_t> follows;

  [[nodiscard]] bool is_alignment() const { return field == nullptr; }
};

/// The traits of a spec, in the order of its arguments. They point into `spec`.
std::vector<Trait> traits_of(const Spec& spec);

/// The alignment of a pointer in bytes, up to kFullAlignment; 0 for a null one.
inline std::int64_t alignment_of(std::uint64_t address) {
  address |= address != 0 ? kFullAlignment : 0;
  return static_cast<std::int64_t>(address & -address);
}

/// What expressions read for a buffer whose `alignment_of` is this.
inline std::int64_t alignment_in_slot(std::int64_t alignment, bool optional) {
  return alignment != 0 ? alignment : optional ? kAbsentAlignment : kFullAlignment;
}

/// The value of an integer trait in the bytes of its argument.
std::int64_t read_integer(const Field& field, const void* argument);

/// Two buffers that share memory, of which the kernel writes one at least.
struct Overlap {
  std::size_t first = 0;  ///< An argument, as `second` is a later one.
  std::size_t second = 0;
  std::int64_t offset = 0;  ///< The bytes from the start of the first to that of the second.

  /// Tells apart the pairs, and which of the two starts first. The kinds of a launch's overlaps are added up.
  [[nodiscard]] std::uint64_t kind() const {
    const std::uint64_t number = (first * 2 * kMaxNames + second) * 3 + (offset < 0 ? 1 : offset > 0 ? 2 : 3);
    const std::uint64_t mixed = number * 0x9E3779B97F4A7C15;
    return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9;
  }

  auto operator<=>(const Overlap&) const = default;
};

/// A case in memory that someone else owns, so that a launch need not allocate.
struct CaseView {
  std::span<const std::int64_t> sizes;
  std::span<const std::int64_t> traits;
  std::uint64_t overlap_kind = 0;  ///< 0 where nothing overlaps.
};

struct Case {
  Sizes sizes;
  std::vector<std::int64_t> traits;  ///< A value for each of `traits_of` the spec.
  std::vector<Overlap> overlaps;

  [[nodiscard]] CaseView view() const;
  auto operator<=>(const Case&) const = default;
};

/// The case that the spec describes at these sizes: its integers, and buffers as an allocator gives them.
Case described_case(const Binding& binding);

bool same_integers(const Spec& spec, const Case& a, const Case& b);

Binding bind_case(const Spec& spec, const jit::Device& device, const Case& at);

/// The traits and overlaps of `at`, as the cache stores them.
std::string layout_text(const Spec& spec, const Case& at);

/// Reads a case from the texts of its sizes and layout, where an empty layout is the described one. Empty if
/// they do not fit the spec.
std::optional<Case> parse_case(const Spec& spec, const jit::Device& device, std::string_view problem,
                               std::string_view layout);

/// "n=77 with x aligned to 4 bytes". It leaves out what is as the spec describes it, and alignments from 16.
std::string case_text(const Spec& spec, const jit::Device& device, const Case& at);

}  // namespace autotune::tuner
