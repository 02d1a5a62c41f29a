// How much GPU memory tuning takes.
#pragma once

#include "tuner/measure/workload.hpp"

namespace autotune::tuner {

/// The stack that the driver gives each resident thread from the start.
inline constexpr std::uint64_t kDefaultStackBytes = 1024;

inline std::uint64_t resident_threads(const jit::Device& device) {
  return static_cast<std::uint64_t>(device.sm_count) * static_cast<std::uint64_t>(device.threads_per_sm);
}

/// The buffer that is written to empty the L2 cache.
inline std::uint64_t flush_bytes(const jit::Device& device) {
  return 2 * static_cast<std::uint64_t>(std::max(device.l2_bytes, 1 << 16));
}

/// What a worker takes before it has a workload. The driver does not tell the size of a context, so that part
/// is an estimate; docs/performance.md compares it with a measurement.
inline std::uint64_t idle_worker_bytes(const jit::Device& device) {
  return (std::uint64_t{32} << 20) + 2 * kDefaultStackBytes * resident_threads(device) + flush_bytes(device);
}

/// What it takes to tune on `workload`. A written buffer has up to three copies, the checks keep one of all
/// buffers, and each allocation has margins and is rounded up to whole pages.
inline std::uint64_t worker_bytes(const jit::Device& device, const Workload& workload) {
  constexpr std::uint64_t kSlack = 5 << 19;
  std::uint64_t bytes = idle_worker_bytes(device) + 2 * workload.bytes();
  for (const View& view : workload.views) bytes += kSlack + (view.written ? 3 * (view.bytes() + kSlack) : 0);
  return bytes;
}

}  // namespace autotune::tuner
