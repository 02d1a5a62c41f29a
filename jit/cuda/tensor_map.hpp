// Tensor maps, which describe an array to the copy engine (TMA) of GPUs from sm_90 on.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "jit/cuda/device.hpp"

namespace autotune::jit {

inline constexpr std::size_t kMaxTensorRank = 5;
inline constexpr std::int64_t kTensorMapBytes = 128;  ///< It is also their alignment in CUDA 13.

/// The numbers of a map that may differ between launches. The axis whose elements are adjacent comes first.
struct TensorMapLayout {
  using Axes = std::array<std::int64_t, kMaxTensorRank>;

  // These count elements.
  Axes extents;
  Axes strides;
  Axes box;
  std::int64_t room;  ///< What the array holds, if the map has a shape of its own; else 0.

  // These count bytes.
  std::int64_t swizzle;
  std::int64_t l2_promotion;
  std::int64_t alignment;  ///< Of the array.
};

/// The rest of a map.
struct TensorMapFormat {
  /// In the order of CUtensorMapDataType.
  enum class Element { uint8, uint16, uint32, int32, uint64, int64, float16, float32, float64, bfloat16 };

  Element element = Element::uint8;
  std::int64_t element_bytes = 1;
  std::size_t rank = 1;
  bool nan_outside = false;  ///< What lies outside the array is read as NaN, and not as 0.

  /// Which of the driver's rules such a map would break; empty if none.
  [[nodiscard]] std::optional<std::string> violation(const Device& device,
                                                     const TensorMapLayout& layout) const;

  /// Writes the map to `map`, which must be aligned as one. That of an empty or null array is all zeros.
  void encode(const Driver& driver, const TensorMapLayout& layout, std::uint64_t address, void* map) const;
};

}  // namespace autotune::jit
