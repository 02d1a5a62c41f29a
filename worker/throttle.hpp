#pragma once

#include <functional>
#include <future>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace autotune::tuner {

/// Asks NVML, which it starts on a thread of its own, whether heat or a power fault is slowing a GPU.
class ThrottleWatch {
 public:
  /// `driver` serves as NVML if it has NVML's functions. `uuid` is Device::uuid.
  ThrottleWatch(const fs::path& driver, const std::string& uuid);

  /// Such as "thermal slowdown". None where NVML is absent, does not know, or is slow to start.
  [[nodiscard]] std::vector<std::string> reasons() const;

 private:
  Clock::time_point awaited_until_;
  std::shared_future<std::function<unsigned long long()>> query_;
};

}  // namespace autotune::tuner
