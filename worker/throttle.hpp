#pragma once

#include <functional>
#include <future>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace autotune::tuner {

/// Asks NVML, which it starts on a thread of its own, whether heat or a power fault is slowing a GPU.
class ThrottleWatch {
 public:
  /// If the library `driver` has NVML's functions, it is used in place of NVML. `uuid` is Device::uuid.
  ThrottleWatch(const fs::path& driver, const std::string& uuid);

  /// Returns reasons such as "thermal slowdown". There are none if NVML is absent, does not know the GPU, or
  /// is slow to start.
  [[nodiscard]] std::vector<std::string> reasons() const;

 private:
  Clock::time_point awaited_until_;
  std::shared_future<std::function<unsigned long long()>> query_;
};

}  // namespace autotune::tuner
