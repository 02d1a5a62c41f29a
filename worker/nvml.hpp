#pragma once

#include <functional>
#include <future>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace autotune::tuner {

/// Reads what NVML, which it starts on a thread of its own, says of one GPU. It changes nothing. Thread-safe.
class Nvml {
 public:
  /// If the library `driver` has NVML's functions, it is used in place of NVML. `uuid` is Device::uuid.
  Nvml(const fs::path& driver, const std::string& uuid);

  /// Returns what slows the GPU, such as "thermal slowdown". There is nothing if NVML is absent, does not
  /// know the GPU, or is slow to start.
  [[nodiscard]] std::vector<std::string> throttling() const;

  /// The energy that the GPU has used so far; empty if it is not known.
  [[nodiscard]] std::optional<double> millijoules() const;

 private:
  /// Reads one number of the GPU. NVML's functions return 0 for success.
  using Reading = int (*)(void* device, unsigned long long* value);

  /// Its functions are null where NVML cannot tell.
  struct Handle {
    void* device = nullptr;
    Reading reasons = nullptr;
    Reading energy = nullptr;
  };

  static Handle start(const fs::path& driver, const std::string& uuid);

  Clock::time_point awaited_until_;
  std::shared_future<Handle> handle_;
};

}  // namespace autotune::tuner
