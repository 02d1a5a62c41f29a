// The kernels with which the worker fills and checks buffers, so that no buffer crosses the bus.
// Each works with any grid. With PART defined, only some are compiled, so that several compilers can share
// the work.
#include "tuner/measure/probes.cuh"

using namespace autotune::tuner;

__device__ inline Bits first_index() { return static_cast<Bits>(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline Bits index_stride() { return static_cast<Bits>(gridDim.x) * blockDim.x; }

template <class T>
__device__ inline T* pointer_to(Bits address) {
  return reinterpret_cast<T*>(address);
}

__device__ inline Bits load_element(Bits address, int bytes, Bits i) {
  if (bytes == 4) return pointer_to<unsigned>(address)[i];
  if (bytes == 2) return pointer_to<unsigned short>(address)[i];
  return bytes == 8 ? pointer_to<Bits>(address)[i] : pointer_to<unsigned char>(address)[i];
}

__device__ inline Bits scramble(Bits x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ x >> 27) * 0x94D049BB133111EBULL;
  return x ^ x >> 31;
}

__device__ inline void report(Bits address, Bits count, Bits first) {
  if (count == 0) return;
  atomicAdd(&pointer_to<Finding>(address)->count, count);
  atomicMax(&pointer_to<Finding>(address)->first_inverted, ~first);
}

// Every thread of a warp must call these two.
__device__ inline void add_to(Bits* total, Bits part) {
  for (int lanes = 16; lanes > 0; lanes /= 2) part += __shfl_down_sync(~0U, part, lanes);
  if (threadIdx.x % 32 == 0 && part != 0) atomicAdd(total, part);
}

/// The bits of doubles that are not negative are in the order of their values.
__device__ inline void raise_to(Bits* largest, double magnitude) {
  Bits bits = encode_float({Scalar::floating, 8, 52}, magnitude);
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    const Bits other = __shfl_down_sync(~0U, bits, lanes);
    bits = other > bits ? other : bits;
  }
  if (threadIdx.x % 32 == 0 && bits != 0) atomicMax(largest, bits);
}

#if !defined(PART) || PART == 0
/// Marsaglia's polar method, which needs no sine and so is quick to compile.
__device__ inline float normal_deviate(Bits bits) {
  for (;; bits = scramble(bits + 1)) {
    const float x = static_cast<float>(bits >> 40) / 8388608 - 1,
                y = static_cast<float>(bits & 0xFFFFFF) / 8388608 - 1;
    const float square = x * x + y * y;
    if (square <= 0 || square >= 1) continue;
    const float deviate = x * sqrtf(-2 * logf(square) / square);
    if (fabsf(deviate) <= kMostDeviations) return deviate;
  }
}

extern "C" __global__ void autotune_fill(FillJob job) {
  const Scalar type = job.target.type;
  for (Bits i = first_index(); i < job.target.count; i += index_stride()) {
    Bits bits = job.complex && i % 2 == 1 ? 0 : job.constant;
    if (job.seed != 0) {
      const Bits drawn = scramble(scramble(job.seed) + i);
      double unit = static_cast<double>(drawn >> 11) / 9007199254740992.0;
      if (job.extremes && i + 2 >= job.target.count && job.target.count > 4)
        unit = (i + job.seed) % 2 == 0 ? unit * 1e-9 : 1 - 1e-9 * (1 + unit);
      const double number =
          job.low + (job.normal ? normal_deviate(drawn) * job.high : unit * (job.high - job.low));
      bits = type.family == Scalar::floating ? encode_float(type, number)
                                             : static_cast<Bits>(static_cast<long long>(floor(number)));
      // Rounding must not reach the top of the range. The next float down has one more in its bits if
      // negative.
      if (job.extremes && type.family == Scalar::floating && decode(type, bits) >= job.high &&
          job.low < job.high)
        bits = decode(type, bits) > 0 ? bits - 1 : (bits | Bits{1} << (8 * type.bytes - 1)) + 1;
    }
    if (type.bytes == 1) pointer_to<unsigned char>(job.target.address)[i] = static_cast<unsigned char>(bits);
    if (type.bytes == 2)
      pointer_to<unsigned short>(job.target.address)[i] = static_cast<unsigned short>(bits);
    if (type.bytes == 4) pointer_to<unsigned>(job.target.address)[i] = static_cast<unsigned>(bits);
    if (type.bytes == 8) pointer_to<Bits>(job.target.address)[i] = bits;
  }
}
#endif

#if !defined(PART) || PART == 1
/// For two elements whose bits differ. The partner is the other part of a complex number, or 0.
/// `largest` takes their difference if they are not near enough, and `farthest` in any case.
__device__ inline bool near_enough(const CompareJob& job, Bits actual_bits, Bits expected_bits,
                                   Bits partner_bits, double& largest, double& farthest, Bits& shares) {
  const Scalar type = job.actual.type;
  const double actual = decode(type, actual_bits), expected = decode(type, expected_bits);
  const double error = fabs(actual - expected);
  const bool unwritten = type.family == Scalar::floating && actual_bits == job.poison;
  if (!unwritten && expected != expected && actual != actual) return true;
  farthest = fmax(farthest, error <= 1.7e308 ? error : 1.7e308);
  if (unwritten || expected != expected) return false;
  const bool exact = type.family != Scalar::floating && job.relative == 0 && job.absolute == 0;
  const double scaled = job.relative * fmax(fabs(expected), fabs(decode(type, partner_bits)));
  if (!exact && error <= (job.either ? fmax(job.absolute, scaled) : job.absolute + scaled) &&
      error <= 1.7e308) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the share is never negative.
    if (job.total && error > 0) shares += static_cast<Bits>(error / job.absolute * kWholeShare + 0.5);
    return true;
  }
  if (error > largest) largest = error;
  return false;
}

extern "C" __global__ void autotune_compare(CompareJob job) {
  Bits count = 0, first = 0, unwritten = 0, shares = 0;
  double largest = 0, farthest = 0;
#pragma unroll 1
  for (Bits i = first_index(); i < job.actual.count; i += index_stride()) {
    const Bits actual = load_element(job.actual.address, job.actual.type.bytes, i);
    const Bits expected = load_element(job.expected, job.actual.type.bytes, i);
    if (actual == expected) continue;
    const Bits partner = job.complex ? load_element(job.expected, job.actual.type.bytes, i ^ 1) : 0;
    if (near_enough(job, actual, expected, partner, largest, farthest, shares)) continue;
    if (count++ == 0) first = i;
    unwritten += actual == job.poison ? 1 : 0;
  }
  report(job.finding, count, first);
  add_to(&pointer_to<Finding>(job.finding)->unwritten, unwritten);
  add_to(&pointer_to<Finding>(job.finding)->shares, shares);
  raise_to(&pointer_to<Finding>(job.finding)->largest, largest);
  raise_to(&pointer_to<Finding>(job.finding)->farthest, farthest);
}
#endif

#if !defined(PART) || PART == 2
extern "C" __global__ void autotune_survey(SurveyJob job) {
  const Elements source = job.source;
  Tally* tally = pointer_to<Tally>(job.tally);
  const Bits head = load_element(source.address, source.type.bytes, 0);
  Bits poisoned = 0, nans = 0, different = 0, hash = 0;
  double largest = 0;
#pragma unroll 1
  for (Bits i = first_index(); i < source.count; i += index_stride()) {
    const Bits bits = load_element(source.address, source.type.bytes, i);
    const double magnitude = fabs(decode(source.type, bits));
    poisoned += bits == job.poison ? 1 : 0;
    nans += bits != job.poison && magnitude != magnitude ? 1 : 0;
    different += bits != head ? 1 : 0;
    hash += scramble(bits + 0x9E3779B97F4A7C15ULL);
    if (magnitude > largest) largest = magnitude;
  }
  const Bits step =
      (source.count + kSurveySamples - 1) / kSurveySamples | 1;  // Odd, so as not to follow a column.
  for (Bits i = first_index(); i * step < source.count; i += index_stride())
    tally->samples[i] = decode(source.type, load_element(source.address, source.type.bytes, i * step));
  add_to(&tally->poisoned, poisoned);
  add_to(&tally->nans, nans);
  add_to(&tally->different, different);
  add_to(&tally->hash, hash);
  raise_to(&tally->largest, largest);
}
#endif

#if !defined(PART) || PART == 3
extern "C" __global__ void autotune_checksum(ChecksumJob job) {
  // Whole words, with the bytes outside the range masked off. Allocations are padded, so they can be read.
  const Bits start = job.address / 8, end = (job.address + job.bytes + 7) / 8;
  Bits sum = 0;
#pragma unroll 2
  for (Bits i = start + first_index(); i < end; i += index_stride()) {
    Bits word = *pointer_to<Bits>(i * 8);
    if (i == start) word &= ~Bits{0} << job.address % 8 * 8;
    if (i == end - 1) word &= ~Bits{0} >> (end * 8 - job.address - job.bytes) * 8;
    sum += scramble(word + i * 0x9E3779B97F4A7C15ULL);
  }
  add_to(&pointer_to<Finding>(job.finding)->count, sum);
}

/// The test kernel of `autotune doctor`.
extern "C" __global__ void autotune_answer(int* out) {
  for (Bits i = first_index(); i < kAnswerCount; i += index_stride()) out[i] = kAnswer;
}

#ifdef __CUDA_ARCH__
__device__ inline Bits nanoseconds_now() {
  Bits time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

extern "C" __global__ void autotune_gate(GateJob job) {
  const Bits start = nanoseconds_now();
  while (*pointer_to<volatile Bits>(job.flag) < job.ticket)
    if (nanoseconds_now() - start > job.nanoseconds) return report(job.finding, 1, 0);
}

extern "C" __global__ void autotune_watch(WatchJob job) {
  Bits lost = 0;
  for (Bits start = nanoseconds_now(), last = start; last - start < job.nanoseconds;) {
    const Bits now = nanoseconds_now();
    if (now - last > 50000) lost += now - last;  // The timer itself ticks every 32 us at worst.
    last = now;
  }
  report(job.finding, lost, 0);
}
#endif
#endif
