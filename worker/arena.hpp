#pragma once

#include <deque>

#include "jit/cuda/module.hpp"

namespace autotune::tuner {

/// GPU memory that is followed by addresses with nothing behind them, so that an access past its end faults.
/// On a GPU without virtual memory it is a plain allocation.
class FencedMemory : boost::noncopyable {
 public:
  FencedMemory(const jit::Driver& driver, int device, std::size_t bytes);
  ~FencedMemory() { release(); }

  /// At least the bytes that were asked for, and a multiple of 512.
  [[nodiscard]] jit::DeviceSpan span() const { return span_; }

 private:
  void map(const CUmemAllocationProp& kind);
  void release() noexcept;

  const jit::Driver& driver_;
  jit::DeviceMemory plain_;
  jit::DeviceSpan span_;
  std::size_t reserved_ = 0;
  bool mapped_ = false;
};

/// Hands out FencedMemory, and keeps it for the next workload, since a probe takes less time than an
/// allocation does.
class Arena {
 public:
  Arena(const jit::Driver& driver, int device) : driver_(driver), device_(device) {}

  jit::DeviceSpan take(std::size_t bytes);

  /// Gives back `taken`, unless that is empty, and takes `bytes` in its place.
  jit::DeviceSpan exchange(jit::DeviceSpan taken, std::size_t bytes);

  /// Makes all memory that was taken available again. With `release`, it goes back to the driver.
  void rewind(bool release);

  /// The bytes that it holds, and those that it could still get.
  [[nodiscard]] std::uint64_t available() const;

  /// Keeps the arena and the bytes `outside` it within `limit`. Throws a DriverError if they are over it
  /// already.
  void set_limit(std::uint64_t limit, std::uint64_t outside);

 private:
  [[nodiscard]] std::uint64_t held() const;
  /// Gives back what is not taken if `more` bytes would pass `limit`, and throws if they still would.
  void make_room(std::uint64_t more, std::uint64_t limit);

  const jit::Driver& driver_;
  int device_;
  std::uint64_t limit_ = UINT64_MAX;
  std::deque<std::optional<FencedMemory>> blocks_;
  std::size_t taken_ = 0;
};

}  // namespace autotune::tuner
