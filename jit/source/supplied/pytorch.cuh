// What kernels use of PyTorch's headers, which are full of host code. The types have PyTorch's layout, round
// as its do, and give the same type for each mix of operands.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_ALWAYS_INLINE __forceinline__
#define C10_RESTRICT __restrict__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__((threads) <= 1024 ? (threads) : 256)
#define CUDA_KERNEL_ASSERT(condition) \
  if (!(condition)) __assertfail(#condition, __FILE__, __LINE__, __func__, 1)
#define CUDA_KERNEL_LOOP_TYPE(i, n, type)                            \
  long autotune_index = (long)blockIdx.x * blockDim.x + threadIdx.x; \
  for (type i = autotune_index; autotune_index < (n);                \
       autotune_index += blockDim.x * gridDim.x, i = autotune_index)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

#define AUTOTUNE_INLINE __host__ __device__ __forceinline__

#define AUTOTUNE_MIXED(Narrow, op, Other, Result)                                          \
  AUTOTUNE_INLINE Result operator op(Narrow a, Other b) { return (Result)a op(Result) b; } \
  AUTOTUNE_INLINE Result operator op(Other a, Narrow b) { return (Result)a op(Result) b; }

#define AUTOTUNE_OPERATOR(Narrow, op, assignment)                                                         \
  AUTOTUNE_INLINE Narrow operator op(const Narrow& a, const Narrow& b) { return (float)a op(float) b; }   \
  AUTOTUNE_INLINE Narrow& operator assignment(Narrow& a, const Narrow& b) { return a = a op b; }          \
  AUTOTUNE_INLINE float& operator assignment(float& a, const Narrow& b) { return a assignment(float) b; } \
  AUTOTUNE_MIXED(Narrow, op, float, float)                                                                \
  AUTOTUNE_MIXED(Narrow, op, double, double)                                                              \
  AUTOTUNE_MIXED(Narrow, op, int, Narrow)                                                                 \
  AUTOTUNE_MIXED(Narrow, op, long, Narrow)

#define AUTOTUNE_ARITHMETIC(Narrow) \
  AUTOTUNE_OPERATOR(Narrow, +, +=)  \
  AUTOTUNE_OPERATOR(Narrow, -, -=)  \
  AUTOTUNE_OPERATOR(Narrow, *, *=)  \
  AUTOTUNE_OPERATOR(Narrow, /, /=)  \
  AUTOTUNE_INLINE Narrow operator-(const Narrow& a) { return -(float)a; }

#define AUTOTUNE_BITS(Narrow, Bits)                                           \
  Bits x;                                                                     \
  struct from_bits_t {};                                                      \
  static constexpr __host__ __device__ from_bits_t from_bits() { return {}; } \
  Narrow() = default;                                                         \
  constexpr __host__ __device__ Narrow(Bits bits, from_bits_t) : x(bits) {}

namespace c10 {

struct Half {
  AUTOTUNE_BITS(Half, unsigned short)
  AUTOTUNE_INLINE Half(float value) : x(__half_as_ushort(__float2half(value))) {}
  AUTOTUNE_INLINE Half(const __half& value) : x(__half_as_ushort(value)) {}
  AUTOTUNE_INLINE operator float() const { return __half2float(__ushort_as_half(x)); }
  AUTOTUNE_INLINE operator __half() const { return __ushort_as_half(x); }
};

struct BFloat16 {
  AUTOTUNE_BITS(BFloat16, unsigned short)
  AUTOTUNE_INLINE BFloat16(float value) : x(__bfloat16_as_ushort(__float2bfloat16(value))) {}
  AUTOTUNE_INLINE BFloat16(const __nv_bfloat16& value) : x(__bfloat16_as_ushort(value)) {}
  AUTOTUNE_INLINE operator float() const { return __bfloat162float(__ushort_as_bfloat16(x)); }
  explicit AUTOTUNE_INLINE operator __nv_bfloat16() const { return __ushort_as_bfloat16(x); }
};

// PyTorch's releases differ in what becomes of a float that is too large for these, so they cannot be made
// from one here.
struct Float8_e4m3fn {
  AUTOTUNE_BITS(Float8_e4m3fn, unsigned char)
  AUTOTUNE_INLINE operator float() const { return __half2float(__nv_cvt_fp8_to_halfraw(x, __NV_E4M3)); }
};

struct Float8_e5m2 {
  AUTOTUNE_BITS(Float8_e5m2, unsigned char)
  AUTOTUNE_INLINE operator float() const { return __half2float(__nv_cvt_fp8_to_halfraw(x, __NV_E5M2)); }
};

AUTOTUNE_ARITHMETIC(Half)
AUTOTUNE_ARITHMETIC(BFloat16)

}  // namespace c10

namespace at {

using namespace c10;

template <class T>
struct OpMathType {
  using type = T;
};
template <>
struct OpMathType<Half> : OpMathType<float> {};
template <>
struct OpMathType<BFloat16> : OpMathType<float> {};
template <class T>
using opmath_type = typename OpMathType<T>::type;

// Integers are summed in 64 bits.
template <class T, bool is_cuda, class = void>
struct AccumulateType : OpMathType<T> {};
template <class T, bool is_cuda>
struct AccumulateType<T, is_cuda, decltype(void(T() % 2))> : OpMathType<long> {};
template <bool is_cuda>
struct AccumulateType<bool, is_cuda, void> : OpMathType<bool> {};
template <>
struct AccumulateType<float, false, void> : OpMathType<double> {};
template <class T, bool is_cuda>
using acc_type = typename AccumulateType<T, is_cuda>::type;

template <class T>
AUTOTUNE_INLINE T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

}  // namespace at

namespace torch {
using namespace at;
}

__device__ __forceinline__ c10::Half __ldg(const c10::Half* address) {
  return __ldg(reinterpret_cast<const __half*>(address));
}

__device__ __forceinline__ c10::BFloat16 __ldg(const c10::BFloat16* address) {
  return __ldg(reinterpret_cast<const __nv_bfloat16*>(address));
}

// The primary template would answer 0 for each of these.
#ifdef AUTOTUNE_WITH_LIMITS
#include <cuda/std/limits>

#define AUTOTUNE_LIMIT(Narrow, name, bits) \
  static constexpr __host__ __device__ Narrow name() { return Narrow(bits, Narrow::from_bits()); }

#define AUTOTUNE_LIMITS(Narrow, least, most, step, infinite)               \
  template <>                                                              \
  class cuda::std::numeric_limits<Narrow> {                                \
   public:                                                                 \
    AUTOTUNE_LIMIT(Narrow, min, least)                                     \
    AUTOTUNE_LIMIT(Narrow, max, most)                                      \
    AUTOTUNE_LIMIT(Narrow, lowest, (most) | 1 << (8 * sizeof(Narrow) - 1)) \
    AUTOTUNE_LIMIT(Narrow, epsilon, step)                                  \
    infinite                                                               \
  };

AUTOTUNE_LIMITS(c10::Half, 0x0400, 0x7BFF, 0x1400, AUTOTUNE_LIMIT(c10::Half, infinity, 0x7C00))
AUTOTUNE_LIMITS(c10::BFloat16, 0x0080, 0x7F7F, 0x3C00, AUTOTUNE_LIMIT(c10::BFloat16, infinity, 0x7F80))
AUTOTUNE_LIMITS(c10::Float8_e4m3fn, 0x08, 0x7E, 0x20, )
AUTOTUNE_LIMITS(c10::Float8_e5m2, 0x04, 0x7B, 0x34, AUTOTUNE_LIMIT(c10::Float8_e5m2, infinity, 0x7C))

#undef AUTOTUNE_LIMIT
#undef AUTOTUNE_LIMITS
#endif

#undef AUTOTUNE_ARITHMETIC
#undef AUTOTUNE_BITS
#undef AUTOTUNE_INLINE
#undef AUTOTUNE_MIXED
#undef AUTOTUNE_OPERATOR
