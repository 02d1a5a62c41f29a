#pragma once

namespace autotune::test {

/// How a scripted kernel misbehaves. scripted_kernel.cpp does it on a GPU, and stand_in/script.cpp mirrors
/// that.
enum Fault : int {
  kNoFault,
  kIllegalAddress,
  kWritesPastEnd,
  kWritesBeforeStart,
  kWritesInput,
  kSkipsOne,
  kWritesHalf,
  kWritesNan,
  kOverstays,  ///< Gives the right result, after three seconds.
};

/// As Script::only_at: the fault shows wherever y is aligned to no more than a float.
inline constexpr int kWhereMisaligned = -1;

/// The contents of `__device__ int NAME_script[4]`, which scripts the kernel
/// `extern "C" NAME(long long n, float a, const float* x, float* y)`. `x` may be a texture of floats instead.
struct Script {
  int adds;  ///< y += a * x, or else y = a * x.
  Fault fault;
  int microseconds;
  int only_at;  ///< The one n at which the fault shows; 0 for all. Or kWhereMisaligned.
};

}  // namespace autotune::test
