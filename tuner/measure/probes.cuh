// The arguments of the kernels in probes.cu.
#pragma once

#include "tuner/expr/scalar.cuh"

namespace autotune::tuner {

inline constexpr unsigned kProbeBlock = 256;
inline constexpr unsigned kSurveySamples = 1024;

/// A normal fill keeps within so many standard deviations.
inline constexpr float kMostDeviations = 6;

// What the test kernel writes.
inline constexpr int kAnswer = 42;
inline constexpr Bits kAnswerCount = 4096;

/// Starts as zeros, and only grows, so that any number of launches can add to it.
struct Finding {
  Bits count = 0;
  Bits first_inverted = 0;  ///< The bitwise NOT of the lowest index found.
  Bits largest = 0;         ///< The bits of a double: the largest difference.
  Bits unwritten = 0;       ///< Those of `count` that still hold poison.
  Bits shares = 0;          ///< The sum of the differences, where `kWholeShare` is the absolute tolerance.
  Bits farthest = 0;        ///< As `largest`, for right elements too. A NaN is as far as a double can be.
};

constexpr double kWholeShare = 1 << 28;

/// Elements in device memory.
struct Elements {
  Bits address = 0;
  Bits count = 0;
  Scalar type;
};

struct FillJob {
  Elements target;
  Bits constant = 0;
  Bits seed = 0;  ///< 0 for the constant.
  double low = 0;
  double high = 0;
  bool extremes = false;  ///< The last two elements are the ends of the range.
  bool normal = false;    ///< `low` is the mean, and `high` the standard deviation.
  bool complex = false;   ///< The constant goes to the real parts, and the others get 0.
};

struct CompareJob {
  Elements actual;
  Bits expected = 0;
  double relative = 0;
  double absolute = 0;
  Bits finding = 0;
  Bits poison = 0;
  bool either = false;   ///< The larger tolerance counts, and not their sum.
  bool total = false;    ///< The differences are added up too.
  bool complex = false;  ///< The relative tolerance follows the larger part of each number.
};

/// What a survey finds in a buffer. It starts as zeros.
struct Tally {
  Bits poisoned = 0;
  Bits nans = 0;                   ///< Those that are not poison.
  Bits different = 0;              ///< From the first element.
  Bits largest = 0;                ///< The bits of a double: the largest magnitude.
  Bits hash = 0;                   ///< The same for any order of the elements.
  double samples[kSurveySamples];  // NOLINT(*-avoid-c-arrays): device code has no std::array. Evenly spread.
};

struct SurveyJob {
  Elements source;
  Bits poison = 0;
  Bits tally = 0;
};

struct ChecksumJob {
  Bits address = 0;
  Bits bytes = 0;
  Bits finding = 0;
};

/// Holds the stream until the host writes `ticket` to `flag`, or counts one finding after `nanoseconds`.
struct GateJob {
  Bits flag = 0;
  Bits ticket = 0;
  Bits nanoseconds = 0;
  Bits finding = 0;
};

/// Spins for `nanoseconds`, and counts those for which the GPU was taken from it.
struct WatchJob {
  Bits nanoseconds = 0;
  Bits finding = 0;
};

/// The guard zones of inputs, and unwritten floats, hold this byte. It makes a NaN that arithmetic does not
/// produce.
inline constexpr unsigned char kPoisonByte = 0xFF;

}  // namespace autotune::tuner
