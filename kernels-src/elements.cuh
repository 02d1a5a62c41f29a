// What the bundled kernels share: their element types, and a little arithmetic.
//
// A kernel stores elements of the type T and computes in float. The narrow types are defined here because
// <cuda_fp16.h> and its like would take longer to compile than any of the kernels.
#pragma once

using int64 = long long;
using float32 = float;

struct float16 {
  unsigned short bits;

  float16() = default;
  __device__ float16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  __device__ operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }

  // Two numbers in one word, the first in its low half.
  __device__ static unsigned pair(float first, float second) {
#if __CUDA_ARCH__ >= 800
    unsigned word;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    return word;
#else
    return float16(first).bits | unsigned{float16(second).bits} << 16;
#endif
  }
  __device__ static float of_pair(unsigned word, int which) {
    float16 low, high;
    asm("mov.b32 {%0, %1}, %2;" : "=h"(low.bits), "=h"(high.bits) : "r"(word));
    return which == 0 ? low : high;
  }
};

struct bfloat16 {
  unsigned short bits;

  bfloat16() = default;
  __device__ bfloat16(float value) {
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const unsigned word = __float_as_uint(value);  // Rounded to the nearest, ties to even.
    bits = isnan(value) ? 0x7FFF : (word + 0x7FFF + (word >> 16 & 1)) >> 16;
#endif
  }
  __device__ operator float() const { return __uint_as_float(unsigned{bits} << 16); }

  __device__ static unsigned pair(float first, float second) {
#if __CUDA_ARCH__ >= 800
    unsigned word;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    return word;
#else
    return bfloat16(first).bits | unsigned{bfloat16(second).bits} << 16;
#endif
  }
  __device__ static float of_pair(unsigned word, int which) {
    return __uint_as_float(which == 0 ? word << 16 : word & 0xFFFF0000);
  }
};

// The 8-bit floats are only read. `halves` turns the two low bytes of a word into two float16, which is
// exact.
struct float8_e5m2 {
  unsigned char bits;

  __device__ static unsigned halves(unsigned word) { return __byte_perm(word, 0, 0x1404); }
  __device__ operator float() const {
    float16 wide;
    wide.bits = halves(bits);
    return wide;
  }
};

struct float8_e4m3 {
  unsigned char bits;

  __device__ static unsigned halves(unsigned word) {
#if __CUDA_ARCH__ >= 890
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(word) : "h"(static_cast<unsigned short>(word)));
#else
    // The exponent moves down a bit, and times 256 gets its bias. All ones are NaN, and carry into a flag.
    const unsigned both = float8_e5m2::halves(word), rest = both & 0x7F007F00;
    word = (both & 0x80008000) | (rest | ((rest + 0x01000100) & 0x80008000)) >> 1;
    asm("mul.f16x2 %0, %0, %1;" : "+r"(word) : "r"(0x5C005C00));
#endif
    return word;
  }
  __device__ operator float() const {
    float16 wide;
    wide.bits = halves(bits);
    return wide;
  }
};

// The other names that a spec knows them by.
using half = float16;
using nv_bfloat16 = bfloat16;
using float8_e4m3fn = float8_e4m3;
using e4m3 = float8_e4m3;
using e5m2 = float8_e5m2;
#define __half float16
#define __nv_bfloat16 bfloat16
#define __nv_fp8_e4m3 float8_e4m3
#define __nv_fp8_e5m2 float8_e5m2

template <class First, class Second>
constexpr bool kIsSame = false;
template <class Both>
constexpr bool kIsSame<Both, Both> = true;

constexpr bool kIsWideFloat = kIsSame<T, float32> || kIsSame<T, float16> || kIsSame<T, bfloat16>;
#ifdef TAKES_NARROW_FLOATS
static_assert(kIsWideFloat || kIsSame<T, float8_e4m3> || kIsSame<T, float8_e5m2>,
              "T must be float32, float16, bfloat16, float8_e4m3 or float8_e5m2");
#else
static_assert(kIsWideFloat, "T must be float32, float16 or bfloat16");
#endif

__device__ inline float minus_infinity() { return __uint_as_float(0xFF800000); }

template <class Integer>
__device__ constexpr Integer ceil_div(Integer dividend, int divisor) {
  return dividend / divisor + (dividend % divisor > 0);
}

// A grid has room for 2^31 - 1 blocks in x and only 65,535 in y and z, so the kernels use x alone.
__device__ inline int64 thread_index() { return int64{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline int64 thread_count() { return int64{gridDim.x} * blockDim.x; }

// Returns the last coordinate of a row-major `index`, and leaves the index of the other coordinates.
__device__ inline int take_coordinate(int64& index, int extent) {
  const int64 rest = static_cast<unsigned long long>(index) / static_cast<unsigned>(extent);
  const int coordinate = static_cast<int>(index - rest * extent);
  index = rest;
  return coordinate;
}
