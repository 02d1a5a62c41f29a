#pragma once

#include <condition_variable>
#include <deque>
#include <optional>
#include <stop_token>

#include "base/clock.hpp"
#include "base/mutex.hpp"

namespace autotune {

/// A first-in, first-out queue between threads.
template <class T>
class Mailbox {
 public:
  void push(T item) {
    {
      const Lock lock(mutex_);
      items_.push_back(std::move(item));
    }
    arrived_.notify_one();
  }

  /// Waits for an item. Empty at `deadline`, and once `stop` is requested, even if items remain.
  std::optional<T> pop(const std::stop_token& stop, Clock::time_point deadline = kNever) {
    const Lock lock(mutex_);
    if (!arrived_.wait_until(mutex_, stop, deadline, [&]() REQUIRES(mutex_) { return !items_.empty(); }) ||
        stop.stop_requested())
      return std::nullopt;
    return take();
  }

  std::optional<T> try_pop() {
    const Lock lock(mutex_);
    if (items_.empty()) return std::nullopt;
    return take();
  }

 private:
  T take() REQUIRES(mutex_) {
    T item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

  Mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<T> items_ GUARDED_BY(mutex_);
};

}  // namespace autotune
