#include "jit/cuda/tensor_map.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "jit/cuda/driver.hpp"

namespace autotune::jit {
namespace {

constexpr std::int64_t kTensorUnit = 16;  ///< Addresses, strides and a box's rows are multiples of it.

/// The driver's enums count 0 as 0, and `least` and each doubling of it as 1, 2 and 3.
std::optional<int> doublings_from(std::int64_t least, std::int64_t bytes) {
  if (bytes != 0 && bytes != least && bytes != 2 * least && bytes != 4 * least) return std::nullopt;
  return std::bit_width(static_cast<std::uint64_t>(bytes / least));
}

bool is_empty(const TensorMapLayout& layout, std::size_t rank) {
  return std::count(layout.extents.begin(), layout.extents.begin() + rank, 0) > 0;
}

std::optional<std::string> box_violation(const Device& device, const TensorMapFormat& format,
                                         const TensorMapLayout& layout) {
  constexpr std::int64_t kMaxBox = 256;
  std::int64_t bytes = format.element_bytes;
  for (std::size_t axis = 0; axis < format.rank; ++axis) {
    if (layout.box[axis] < 1 || layout.box[axis] > kMaxBox)
      return fmt::format("its box has an extent of {}, which must be 1 to {}", layout.box[axis], kMaxBox);
    bytes *= layout.box[axis];
  }
  if (bytes > device.shared_per_block)
    return fmt::format("its box of {} bytes is over the limit of {} bytes of shared memory a block", bytes,
                       device.shared_per_block);
  const std::int64_t row = layout.box[0] * format.element_bytes;
  if (row % kTensorUnit != 0)
    return fmt::format("a row of its box has {} bytes, which is no multiple of {}", row, kTensorUnit);
  if (!doublings_from(32, layout.swizzle))
    return fmt::format("its swizzle is {}, and must be 0, 32, 64 or 128", layout.swizzle);
  if (layout.swizzle != 0 && row > layout.swizzle)
    return fmt::format("a row of its box has {} bytes, which is over its swizzle of {}", row, layout.swizzle);
  if (!doublings_from(64, layout.l2_promotion))
    return fmt::format("its l2_promotion is {}, and must be 0, 64, 128 or 256", layout.l2_promotion);
  return std::nullopt;
}

std::optional<std::string> array_violation(const TensorMapFormat& format, const TensorMapLayout& layout) {
  if (layout.alignment < kTensorUnit)
    return fmt::format("its buffer is aligned to {} bytes, and must be to {}", layout.alignment, kTensorUnit);
  if (layout.strides[0] != 1)
    return fmt::format("its innermost stride is {}, and must be 1", layout.strides[0]);
  double last = 0;
  for (std::size_t axis = 0; axis < format.rank; ++axis) {
    const std::int64_t extent = layout.extents[axis], stride = layout.strides[axis];
    if (extent < 1 || extent > std::int64_t{1} << 32)
      return fmt::format("it has an extent of {}, which must be 0 to 2^32", extent);
    if (stride < 0 || stride >= std::int64_t{1} << 40 ||
        stride * format.element_bytes >= std::int64_t{1} << 40)
      return fmt::format("it has a stride of {} elements, which must be from 0 to under 2^40 bytes", stride);
    if (axis > 0 && stride * format.element_bytes % kTensorUnit != 0)
      return fmt::format("it has a stride of {} bytes, which is no multiple of {}",
                         stride * format.element_bytes, kTensorUnit);
    last += static_cast<double>(extent - 1) * static_cast<double>(stride);
  }
  if (layout.room > 0 && last >= static_cast<double>(layout.room))
    return fmt::format("it spans {:.0f} elements, and its buffer has {}", last + 1, layout.room);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> TensorMapFormat::violation(const Device& device,
                                                      const TensorMapLayout& layout) const {
  if (device.cc < 90) return fmt::format("tensor maps need sm_90 or later, and this is sm_{}", device.cc);
  if (auto why = box_violation(device, *this, layout)) return why;
  return is_empty(layout, rank) ? std::nullopt : array_violation(*this, layout);
}

void TensorMapFormat::encode(const Driver& driver, const TensorMapLayout& layout, std::uint64_t address,
                             void* map) const {
  if (address == 0 || is_empty(layout, rank)) {
    std::memset(map, 0, kTensorMapBytes);
    return;
  }
  std::array<cuuint64_t, kMaxTensorRank> extents{}, strides{};
  std::array<cuuint32_t, kMaxTensorRank> box{};
  constexpr std::array<cuuint32_t, kMaxTensorRank> kEveryElement{1, 1, 1, 1, 1};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    extents[axis] = static_cast<cuuint64_t>(layout.extents[axis]);
    strides[axis] = static_cast<cuuint64_t>(layout.strides[axis] * element_bytes);
    box[axis] = static_cast<cuuint32_t>(layout.box[axis]);
  }
  driver.check(driver.encode_tensor_map(
                   static_cast<CUtensorMap*>(map), static_cast<CUtensorMapDataType>(element),
                   static_cast<cuuint32_t>(rank), std::bit_cast<void*>(address), extents.data(), &strides[1],
                   box.data(), kEveryElement.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                   static_cast<CUtensorMapSwizzle>(doublings_from(32, layout.swizzle).value_or(0)),
                   static_cast<CUtensorMapL2promotion>(doublings_from(64, layout.l2_promotion).value_or(0)),
                   nan_outside ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                               : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
               "making a tensor map");
}

}  // namespace autotune::jit
