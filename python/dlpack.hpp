// What is used of DLPack 1's C exchange interface, through which PyTorch describes a tensor in one C call.
#pragma once

#include <autotune/autotune.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace autotune::python::dlpack {

struct Tensor {
  void* data;
  std::int32_t device_type, device;
  std::int32_t rank;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;  ///< In elements.
  std::uint64_t byte_offset;
};

struct Exchange {
  std::uint32_t major, minor;
  std::array<void*, 4> unused;
  int (*describe)(void* object, Tensor* tensor);  ///< May be null. Sets a Python error unless it returns 0.
};

inline autotune_element element_of(const Tensor& tensor) {
  enum Code { signed_integer = 0, unsigned_integer = 1, floating = 2, bfloat = 4, boolean = 6 };
  const unsigned bytes = tensor.bits / 8U;
  if (tensor.lanes != 1 || !std::has_single_bit(tensor.bits) || bytes > 8) return AUTOTUNE_ANY;
  switch (tensor.code) {
    case signed_integer:
    case unsigned_integer:
    case boolean: return static_cast<autotune_element>(std::bit_width(bytes));
    case floating:
      return bytes == 8   ? AUTOTUNE_FLOAT64
             : bytes == 4 ? AUTOTUNE_FLOAT32
             : bytes == 2 ? AUTOTUNE_FLOAT16
                          : AUTOTUNE_ANY;
    case bfloat: return bytes == 2 ? AUTOTUNE_BFLOAT16 : AUTOTUNE_ANY;
    default: return AUTOTUNE_ANY;
  }
}

/// Nothing, unless `tensor` is contiguous, on a CUDA device and of a known type.
inline std::optional<autotune_arg> to_arg(const Tensor& tensor) {
  constexpr int kCuda = 2;
  if (tensor.device_type != kCuda || tensor.data == nullptr) return std::nullopt;
  autotune_arg arg = autotune_pointer(static_cast<const char*>(tensor.data) + tensor.byte_offset);
  arg.element = element_of(tensor);
  if (arg.element == AUTOTUNE_ANY) return std::nullopt;
  std::int64_t count = 1;
  for (int axis = tensor.rank; axis-- > 0; count *= tensor.shape[axis])
    if (tensor.strides != nullptr && tensor.shape[axis] > 1 && tensor.strides[axis] != count)
      return std::nullopt;
  arg.bytes = count * (tensor.bits / 8);
  arg.device = tensor.device;
  return arg;
}

}  // namespace autotune::python::dlpack
