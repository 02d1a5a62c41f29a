// The few functions of NVML that the worker calls.
#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

constexpr std::uintptr_t kInstanceMark = 1;  ///< Is added to the handle of a MIG instance.

// NOLINTBEGIN(readability-identifier-naming): these are NVML's names.
#define STAND_IN_NVML extern "C" __attribute__((visibility("default"))) int

STAND_IN_NVML nvmlInit_v2() { return state().settings.nvml; }

STAND_IN_NVML nvmlDeviceGetHandleByUUID(const char* uuid, void** device) {
  constexpr int kNotFound = 6;
  const Settings& settings = state().settings;
  for (std::size_t ordinal = 0; ordinal < settings.gpus.size(); ++ordinal) {
    std::string name = settings.gpus[ordinal].mig != 0 ? "MIG" : "GPU";
    const CUuuid own = uuid_of(static_cast<CUdevice>(ordinal));
    for (std::size_t i = 0; i < sizeof own.bytes; ++i) {
      if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) name += '-';
      for (const int shift : {4, 0}) name += "0123456789abcdef"[(own.bytes[i] >> shift) & 15];
    }
    if (name != uuid) continue;
    const Gpu& gpu = settings.gpus[ordinal];
    *device =
        reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(&gpu) + (gpu.mig != 0 ? kInstanceMark : 0));
    return 0;
  }
  return kNotFound;
}

STAND_IN_NVML nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void* instance, void** device) {
  *device = static_cast<char*>(instance) - kInstanceMark;
  return 0;
}

STAND_IN_NVML nvmlDeviceGetCurrentClocksEventReasons(void* device, unsigned long long* reasons) {
  constexpr int kInvalidArgument = 2;
  if ((reinterpret_cast<std::uintptr_t>(device) & kInstanceMark) != 0) return kInvalidArgument;
  *reasons = static_cast<const Gpu*>(device)->clock_events;
  return 0;
}

/// The counter moves every 20 ms. The GPU takes its `watts`, and one more for each thread of the last block.
STAND_IN_NVML nvmlDeviceGetTotalEnergyConsumption(void* device, unsigned long long* millijoules) {
  constexpr int kNotSupported = 3, kStepMs = 20;
  static unsigned long long last_step = 0, total = 0;
  const int watts = static_cast<const Gpu*>(device)->watts;
  if (watts == 0) return kNotSupported;
  const std::lock_guard lock(state().mutex);
  const auto step = static_cast<unsigned long long>(std::chrono::steady_clock::now().time_since_epoch() /
                                                    std::chrono::milliseconds(kStepMs));
  *millijoules = total += (step - last_step) * kStepMs * (watts + state().last_threads);
  last_step = step;
  return 0;
}
// NOLINTEND(readability-identifier-naming)
