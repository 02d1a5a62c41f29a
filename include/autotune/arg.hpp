#pragma once

#include <autotune/autotune.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

struct __half;         // NOLINT: CUDA's name.
struct __nv_bfloat16;  // NOLINT: CUDA's name.
struct __nv_fp8_e4m3;  // NOLINT: CUDA's name.
struct __nv_fp8_e5m2;  // NOLINT: CUDA's name.

namespace autotune {

/// One argument of a launch.
using Arg = autotune_arg;

namespace detail {

template <class T>
constexpr autotune_element element_of() {
  if constexpr (std::is_same_v<T, float>) return AUTOTUNE_FLOAT32;
  if constexpr (std::is_same_v<T, double>) return AUTOTUNE_FLOAT64;
  if constexpr (std::is_same_v<T, __half>) return AUTOTUNE_FLOAT16;
  if constexpr (std::is_same_v<T, __nv_bfloat16>) return AUTOTUNE_BFLOAT16;
  if constexpr (std::is_same_v<T, __nv_fp8_e4m3>) return AUTOTUNE_FLOAT8_E4M3;
  if constexpr (std::is_same_v<T, __nv_fp8_e5m2>) return AUTOTUNE_FLOAT8_E5M2;
  // Bytes stand for any memory, and 16-bit integers often hold halves.
  if constexpr (std::is_integral_v<T> && std::is_signed_v<T>)
    return sizeof(T) == 4 ? AUTOTUNE_INT32 : sizeof(T) == 8 ? AUTOTUNE_INT64 : AUTOTUNE_ANY;
  else if constexpr (std::is_integral_v<T>)
    return sizeof(T) == 4 ? AUTOTUNE_UINT32 : sizeof(T) == 8 ? AUTOTUNE_UINT64 : AUTOTUNE_ANY;
  return AUTOTUNE_ANY;
}

}  // namespace detail

/// A number, a device pointer, a CUdeviceptr, an autotune_view or a plain struct as an argument. The last two
/// must outlive the result.
template <class T>
Arg arg(const T& value) {
  if constexpr (std::is_same_v<T, Arg>) {
    return value;
  } else if constexpr (std::is_same_v<T, autotune_view>) {
    return autotune_strided(&value);
  } else if constexpr (std::is_null_pointer_v<T>) {
    return autotune_pointer(nullptr);
  } else if constexpr (std::is_pointer_v<T>) {
    using Element = std::remove_pointer_t<T>;
    Arg result = autotune_pointer(value);
    result.kind = std::is_const_v<Element> ? AUTOTUNE_ARG_CONST_POINTER : AUTOTUNE_ARG_POINTER;
    result.element = detail::element_of<std::remove_cv_t<Element>>();
    return result;
  } else if constexpr (std::is_floating_point_v<T>) {
    return autotune_float(static_cast<double>(value));
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    Arg result = autotune_int(static_cast<std::int64_t>(value));
    if (std::is_unsigned_v<T>)
      result.kind = std::is_same_v<T, unsigned long long> ? AUTOTUNE_ARG_ADDRESS : AUTOTUNE_ARG_UINT;
    return result;
  } else {
    static_assert(
        std::is_trivially_destructible_v<T> && !std::is_array_v<T>,
        "a kernel takes numbers, device pointers and plain structs; pass a container's device pointer");
    return autotune_bytes(&value, sizeof value);
  }
}

}  // namespace autotune
