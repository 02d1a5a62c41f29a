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
  void write_waiting(std::unique_lock<std::mutex>& lock);

  std::mutex store_mutex_;  ///< Guards `store_`.
  cache::Store store_;

  std::mutex mutex_;  ///< Guards all that follows.
  std::condition_variable_any changed_;
  std::vector<Write> waiting_;
  std::size_t added_ = 0;
  std::size_t written_ = 0;
  std::size_t awaited_ = 0;  ///< The count that someone wants written at once.
  bool ended_ = false;
  std::jthread thread_;
};

}  // namespace autotune::runtime
