// The element types, and their conversions. The host and the GPU compile this same file, so it includes
// nothing.
#pragma once

#ifdef __CUDACC_RTC__
#define AUTOTUNE_SHARED __device__ inline
#else
#include <cmath>
#include <cstring>
#define AUTOTUNE_SHARED inline
#endif

namespace autotune::tuner {

using Bits = unsigned long long;

/// One number in memory. Floats of one width differ in their count of fraction bits.
struct Scalar {
  enum Family : int { signed_integer, unsigned_integer, boolean, floating };

  Family family = floating;
  int bytes = 4;
  int fraction_bits = 23;
};

AUTOTUNE_SHARED double double_of(Bits bits) {
  double number = 0;
  memcpy(&number, &bits, 8);
  return number;
}

AUTOTUNE_SHARED double decode_float(Scalar type, Bits bits) {
  if (type.bytes == 8) return double_of(bits);
  if (type.fraction_bits == 3) {  // e4m3 has no infinity, and one NaN of each sign.
    const Bits rest = bits & 127;
    const double magnitude = static_cast<double>(rest < 8 ? 2 * rest : (8 + rest % 8) << rest / 8) / 1024;
    return rest == 127 ? double_of(~0ULL) : bits >> 7 != 0 ? -magnitude : magnitude;
  }
  if (type.bytes == 1) bits <<= 8;  // e5m2 is the upper half of a float16.
  if (type.bytes == 1 || type.fraction_bits == 10) {
    const auto exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<double>(bits & 1023);
    if (exponent == 31) return double_of(bits >> 15 << 63 | 0x7FFULL << 52 | (bits & 1023) << 42);
    const double magnitude =
        (exponent == 0 ? fraction * 2 : (fraction + 1024) * static_cast<double>(1U << exponent)) / 33554432.0;
    return bits >> 15 != 0 ? -magnitude : magnitude;
  }
  const auto word = static_cast<unsigned>(type.bytes == 2 ? bits << 16 : bits);
  float number = 0;
  memcpy(&number, &word, 4);
  return number;
}

AUTOTUNE_SHARED double decode(Scalar type, Bits bits) {
  if (type.family == Scalar::floating) return decode_float(type, bits);
  if (type.family != Scalar::signed_integer) return static_cast<double>(bits);
  const int unused = 64 - 8 * type.bytes;
  return static_cast<double>(static_cast<long long>(bits << unused) >> unused);
}

/// For an 8-bit float, from the bits of a float. What is too large becomes infinity, or NaN in e4m3.
AUTOTUNE_SHARED Bits encode_byte(int fraction_bits, unsigned word) {
  const unsigned rest = word & 0x7FFFFFFF, lowest = fraction_bits == 3 ? 121 : 113;
  if (rest > 0x7F800000) return 0x7F;
  const unsigned exponent = rest >> 23, missing = exponent < lowest ? lowest - exponent : 0;
  const unsigned dropped = 23 - static_cast<unsigned>(fraction_bits) + (missing < 6 ? missing : 6);
  const unsigned wide = (exponent + missing - lowest) << 23 | (rest & 0x7FFFFF);
  const unsigned bits =
      (wide + 0x800000 + (1U << (dropped - 1)) - 1 + ((wide + 0x800000) >> dropped & 1)) >> dropped;
  const unsigned most = fraction_bits == 3 ? 0x7F : 0x7C;
  return word >> 31 << 7 | (bits < most ? bits : most);
}

/// Rounds to the nearest value of a floating `type`, ties to even. Narrow types go through float, as in CUDA.
AUTOTUNE_SHARED Bits encode_float(Scalar type, double number) {
  Bits bits = 0;
  if (type.bytes == 8) {
    memcpy(&bits, &number, 8);
    return bits;
  }
  const auto single = static_cast<float>(number);
  memcpy(&bits, &single, 4);
  if (type.bytes == 4) return bits;
  if (type.bytes == 1) return encode_byte(type.fraction_bits, static_cast<unsigned>(bits));
  const Bits sign = bits >> 31 << 15, rest = bits & 0x7FFFFFFF;
  if (rest > 0x7F800000) return 0x7FFF;
  if (type.fraction_bits == 7) return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  if (rest >= 0x477FF000) return sign | 0x7C00;
  if (rest < 0x38800000)
    return sign | static_cast<Bits>(rint(fabs(static_cast<double>(single)) * 16777216.0));
  return sign | (rest - 0x38000000 + 0xFFF + (rest >> 13 & 1)) >> 13;
}

}  // namespace autotune::tuner
