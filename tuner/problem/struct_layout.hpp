// The offsets that a C++ compiler gives the fields of a struct.
#pragma once

#include <functional>

#include "base/numbers.hpp"
#include "tuner/problem/entry.hpp"

namespace autotune::tuner {

/// What a value takes in a struct.
struct Bulk {
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;

  static Bulk of(const Type& type) { return {type.bytes(), type.alignment()}; }

  /// Places `field` after those that this struct has so far, and returns its offset.
  std::int64_t add(const Bulk& field) {
    const std::int64_t offset = round_up(bytes, field.alignment);
    *this = {offset + field.bytes, std::max(alignment, field.alignment)};
    return offset;
  }

  /// The struct once it has all of its fields. Even an empty one takes a byte.
  [[nodiscard]] Bulk padded() const {
    return {round_up(std::max<std::int64_t>(bytes, 1), alignment), alignment};
  }
};

inline constexpr Bulk kPointerBulk{8, 8};

struct StructLayout {
  struct Member {
    Entry entry;
    std::string path;  ///< Such as "range.low" for a field of the inner struct `range`.
    std::int64_t offset = 0;
  };

  std::vector<Member> members;  ///< In their order, with each inner struct replaced by its own.
  Bulk bulk;
};

/// Lays out an entry that has `fields`. `bulk_of` is asked about each member that is no struct.
StructLayout lay_out_struct(const Entry& entry, const std::function<Bulk(const Entry&)>& bulk_of);

}  // namespace autotune::tuner
