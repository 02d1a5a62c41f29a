// A family of kernels that double a matrix, and whose variants are right only where their needs hold. NVRTC
// compiles this file for a GPU, and the stand-in and the tests read it through planted.hpp.
#pragma once

namespace planted {

/// What a need asks of its subject.
enum Demand : int {
  kNothing,
  kMultipleOf,
  kAtMost,
  kAtLeast,
};

/// What a need is about. An alignment is a need that an address be a multiple of some number.
enum Subject : int {
  kPlanes,
  kRows,
  kColumns,
  kStride,
  kProduct,  ///< The product of the three sizes.
  kAddressOfX,
  kAddressOfY,
  kEveryAddress,
  kFirstInput,         ///< The whole part of x[0], which makes a variant depend on its data.
  kInPlace,            ///< It is 1 where x and y are the same buffer, and else 0.
  kPadding,            ///< What the stride has beyond a row.
  kStrideOfRoundRows,  ///< The stride where 4 divides the columns, and else 0.
};

struct Need {
  Demand demand;
  Subject subject;
  int number;
};

/// What a variant does where one of its needs does not hold.
enum Misdeed : int {
  kDropsElements,
  kMiscalculates,
  kOverruns,
  kFaultsMisaligned,
  kFaultsUnmapped,
  kLosesSigns,
  kGivesOnlyNan,
  kReverses,
  kSlowsDown,  ///< The result is still right.
};

constexpr int kMostNeeds = 3;
constexpr int kSlowedMicroseconds = 120;

/// The contents of `__device__ Script NAME_script`, which scripts the kernel
/// `extern "C" NAME([[int planes,] int rows,] int columns, [int stride,] const float* x, float* y, int*
/// note)`.
struct Script {
  int sizes;    ///< How many of the three sizes are arguments. The others are 1.
  int strided;  ///< Whether the stride is an argument. Otherwise the rows of x are packed.
  int variant;  ///< The kernel leaves this number in `note`.
  int microseconds;
  Misdeed misdeed;
  int spoilt;  ///< How many elements at the end are dropped, miscalculated or written in excess.
  Need needs[kMostNeeds];
};

/// The arguments of a launch. The rows of x are `stride` apart, and those of y are packed.
struct Call {
  int planes;
  int rows;
  int columns;
  int stride;
  const float* x;
  float* y;
  int* note;
};

__device__ inline long long address_of(const void* pointer) { return reinterpret_cast<long long>(pointer); }

__device__ inline long long value_of(Subject subject, const Call& call) {
  switch (subject) {
    case kPlanes: return call.planes;
    case kRows: return call.rows;
    case kColumns: return call.columns;
    case kStride: return call.stride;
    case kProduct: return 1LL * call.planes * call.rows * call.columns;
    case kAddressOfX: return address_of(call.x);
    case kAddressOfY: return address_of(call.y);
    case kEveryAddress: return address_of(call.x) | address_of(call.y) | address_of(call.note);
    case kFirstInput: return static_cast<long long>(call.x[0]);
    case kInPlace: return call.x == call.y ? 1 : 0;
    case kPadding: return call.stride - call.columns;
    case kStrideOfRoundRows: return call.columns % 4 == 0 ? call.stride : 0;
  }
  return 0;
}

__device__ inline bool holds(const Need& need, const Call& call) {
  if (need.demand == kNothing) return true;
  const long long value = value_of(need.subject, call);
  if (need.demand == kMultipleOf) return value % need.number == 0;
  return need.demand == kAtMost ? value <= need.number : value >= need.number;
}

/// Stores the result for the element `i` of `count` as a variant does whose needs do not hold.
template <class Machine>
__device__ void spoil(const Script& script, float* y, long long i, long long count, float right) {
  const bool at_end = i >= count - script.spoilt;
  if (script.misdeed == kDropsElements && at_end) return;
  float value = right;
  if (script.misdeed == kMiscalculates && at_end) value = right + 1000;
  if (script.misdeed == kLosesSigns && right < 0) value = -right;
  if (script.misdeed == kGivesOnlyNan) value = Machine::nan();
  y[script.misdeed == kReverses ? count - 1 - i : i] = value;
}

/// Does the share of one of `threads` threads. `machine` makes the stores that may fault, and passes the
/// time.
template <class Machine>
__device__ void run(const Script& script, const Call& call, long long thread, long long threads,
                    Machine& machine) {
  const long long count = value_of(kProduct, call);
  bool suited = true;
  for (const Need& need : script.needs) suited = suited && (count == 0 || holds(need, call));
  for (long long i = thread; i < count; i += threads) {
    const long long source = script.strided != 0 ? i / call.columns * call.stride + i % call.columns : i;
    if (suited)
      call.y[i] = 2 * call.x[source];
    else
      spoil<Machine>(script, call.y, i, count, 2 * call.x[source]);
  }
  if (thread != 0) return;
  *call.note = script.variant;
  machine.spend(!suited && script.misdeed == kSlowsDown ? kSlowedMicroseconds : script.microseconds);
  if (suited) return;
  if (script.misdeed == kFaultsMisaligned) machine.store_pair(address_of(call.y) | 4);
  if (script.misdeed == kFaultsUnmapped) machine.store_one(16LL * script.spoilt);
  if (script.misdeed == kOverruns)
    for (int i = 0; i < script.spoilt; ++i) machine.store_one(address_of(call.y) + 4 * (count + i));
}

}  // namespace planted
