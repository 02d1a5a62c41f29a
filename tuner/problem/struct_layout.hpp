// The offsets that a C++ compiler gives the fields of a struct.
#pragma once

#include <functional>

#include "tuner/problem/entry.hpp"

namespace autotune::tuner {

/// What a value takes in a struct.
struct Bulk {
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;

  static Bulk of(const Type& type) { return {type.bytes(), type.alignment()}; }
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
