#pragma once

#include "tuner/problem/argument_parts.hpp"

namespace autotune::tuner {

enum class Compare {
  elements,   ///< Each element with the reference's of the same index.
  any_order,  ///< The same, after both have been sorted.
  none,
};

inline constexpr std::array<std::string_view, 3> kCompareNames{"elements", "any_order", "none"};

/// How the two tolerances bound the differences. Only T1 files have the last two, which are KTT's.
enum class Bound {
  each,    ///< Each difference is within their sum.
  either,  ///< Each is within the relative one, or within `kLeastRelativeError`.
  total,   ///< The sum of all differences is within the absolute one.
};

inline constexpr double kLeastRelativeError = 1e-4;

/// How near to the reference's an output must be.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
  double mismatches = 0;  ///< The share of the elements that may be out of tolerance.
  Compare compare = Compare::elements;
  Bound bound = Bound::each;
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

/// A pointer to an array, or to a table of pointers to its rows.
struct BufferArgument {
  Access access = Access::in;
  Tolerance tolerance;
  bool symbol = false;      ///< It is copied to the __constant__ or __device__ variable of its name.
  bool optional = false;    ///< A launch may pass null.
  bool restricted = false;  ///< The author's word that the rows of this table overlap no other buffer.
  bool any_size = false;    ///< A launch says how long it is. Its size is that of the spec's own data alone.

  static bool is_meant_by(const Entry& entry);
  void read(const Entry& entry, const ArgumentReader& reader, Argument& argument);
  [[nodiscard]] std::string declaration(const Argument& argument) const;
  [[nodiscard]] std::string mismatch(const Argument& argument, const jit::KernelParameter& parameter) const;
  void digest(cache::KeyBuilder& key) const;
};

}  // namespace autotune::tuner
