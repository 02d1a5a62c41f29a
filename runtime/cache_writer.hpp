#pragma once

#include <condition_variable>
#include <thread>

#include "cache/store.hpp"

namespace autotune::runtime {

/// Writes misses and binaries to the cache on a thread of its own, so that no launch waits for a lock or a
/// slow disk. The thread starts with the first. Thread-safe.
class CacheWriter {
 public:
  CacheWriter(const Environment& environment, Warn warn) : store_(environment, std::move(warn)) {}

  using Write = std::function<void(cache::Store&)>;

  /// How long a launch may wait for its write, which usually takes a millisecond or two.
  static constexpr Seconds kLaunchPatience{0.1};

  void add(Write write);

  /// Returns once all that was added is written, or after `limit`.
  void wait(Seconds limit);

  /// Writes what is left, and ends the thread. From then on `add` writes by itself.
  void end();

 private:
  void commit(const std::vector<Write>& writes) noexcept;
  void serve(const std::stop_token& stop);
  /// It gives up the mutex while it writes.
  void write_waiting() REQUIRES(mutex_);

  Mutex store_mutex_;  ///< A Store can have only one Transaction at a time.
  cache::Store store_ GUARDED_BY(store_mutex_);

  Mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Write> waiting_ GUARDED_BY(mutex_);
  std::size_t added_ GUARDED_BY(mutex_) = 0;
  std::size_t written_ GUARDED_BY(mutex_) = 0;
  std::size_t awaited_ GUARDED_BY(mutex_) = 0;  ///< The count that someone wants written at once.
  bool ended_ GUARDED_BY(mutex_) = false;
  std::jthread thread_ GUARDED_BY(mutex_);
};

}  // namespace autotune::runtime
