#pragma once

#include <pthread.h>

#include <atomic>
#include <autotune/autotune.hpp>
#include <mutex>
#include <utility>

namespace autotune::python {

/// Warnings and misses wait here for a Python thread to take them. So no thread of the library ever needs the
/// GIL, and none can deadlock on it or meet an interpreter that is shutting down.
class ReportQueue {
 public:
  void add(const std::string& message) {
    const std::lock_guard lock(mutex());
    messages_.push_back(message);
    pending_ = true;
  }
  void add(const Miss& miss) {
    const std::lock_guard lock(mutex());
    misses_.push_back(miss);
    pending_ = true;
  }
  std::pair<std::vector<std::string>, std::vector<Miss>> take() {
    const std::lock_guard lock(mutex());
    pending_ = false;
    return {std::exchange(messages_, {}), std::exchange(misses_, {})};
  }
  [[nodiscard]] bool pending() const { return pending_; }

 private:
  /// All queues share one mutex. It is held across a fork, so that a child never inherits it locked by a
  /// thread that the child does not have.
  static std::mutex& mutex() {
    static std::mutex shared;
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { shared.lock(); }, [] { shared.unlock(); }, [] { shared.unlock(); });
    return shared;
  }

  std::vector<std::string> messages_;
  std::vector<Miss> misses_;
  std::atomic<bool> pending_ = false;
};

}  // namespace autotune::python
