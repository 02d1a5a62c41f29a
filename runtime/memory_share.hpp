#pragma once

#include <map>

#include "base/clock.hpp"
#include "base/mutex.hpp"
#include "jit/cuda/device.hpp"
#include "jit/cuda/driver.hpp"

namespace autotune::runtime {

/// Keeps the background work of a Session within its share of each GPU's free memory. Its methods ask the
/// current context how much is free. Thread-safe.
class MemoryShare {
 public:
  static constexpr std::uint64_t kParts = 8;  ///< The share is one of so many parts of the free memory.

  /// So many bytes count as taken while it lives. It must not outlive its MemoryShare.
  using Grant = std::shared_ptr<const std::uint64_t>;

  /// For a copy of a launch's arguments. Null if there is no room for that now, or for the worker later.
  Grant for_copy(const jit::Driver& driver, const jit::Device& device, std::uint64_t bytes,
                 std::uint64_t worker_bytes);

  /// For a worker that needs `least`, and can use more. Null if there is no room.
  Grant for_worker(const jit::Driver& driver, const jit::Device& device, std::uint64_t least);

 private:
  struct Account {
    std::uint64_t share = 0;
    Clock::time_point measured;
    std::uint64_t taken = 0;
  };

  /// Asks the driver how much memory is free, and sets the share of the device from that.
  void measure(const jit::Driver& driver, const jit::Device& device);
  Grant grant(Account& account, std::uint64_t bytes) REQUIRES(mutex_);

  Mutex mutex_;
  std::map<const jit::Device*, Account> accounts_ GUARDED_BY(mutex_);
};

}  // namespace autotune::runtime
