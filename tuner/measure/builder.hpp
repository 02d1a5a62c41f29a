#pragma once

#include <map>

#include "cache/store.hpp"
#include "tuner/measure/compile_pool.hpp"

namespace autotune::tuner {

using SharedBinary = std::shared_ptr<const jit::Binary>;

/// Work that other threads hand to the thread that leads a run.
class EventLoop {
 public:
  /// While it lives, the writes to `store` are committed in batches.
  explicit EventLoop(cache::Store& store) : batch_(store) {}

  void post(std::function<void()> event) { events_.push(std::move(event)); }

  /// Runs the next event, or returns at `deadline`. Throws a cancelled Error once `stop` is requested.
  void run_one(const std::stop_token& stop, Clock::time_point deadline = Clock::time_point::max());

  /// Runs `event` by `time`, in place of any other alarm. For the loop's own thread.
  void set_alarm(Clock::time_point time, std::function<void()> event) {
    alarm_time_ = alarm_ ? std::min(alarm_time_, time) : time;
    alarm_ = std::move(event);
  }

  void clear() {
    alarm_ = nullptr;
    while (events_.try_pop()) continue;
  }

 private:
  cache::Store::Batch batch_;
  std::function<void()> alarm_;
  Clock::time_point alarm_time_;
  Mailbox<std::function<void()>> events_;
};

/// Turns recipes into binaries: from the cache, or else compiled, once however many ask, in this process
/// or others. It lives on the loop's thread.
class Builder {
 public:
  Builder(cache::Store& store, const Environment& environment, const jit::Device& device,
          const CompileOptions& options, std::stop_token stop)
      : store_(store), stop_(std::move(stop)), loop_(store), pool_(environment, device, options, stop_) {}

  /// `done` is called from the loop, never from here.
  void build(const jit::Recipe& recipe, std::function<void(SharedBinary)> done);

  /// Runs the loop until the binary is there.
  SharedBinary build_now(const jit::Recipe& recipe);

  /// Forgets every build that has not ended, and every event that waits.
  void abandon();

  [[nodiscard]] EventLoop& loop() { return loop_; }
  [[nodiscard]] const CompilePool& pool() const { return pool_; }
  [[nodiscard]] std::size_t compiling() const { return pending_.size(); }

  // Counts of distinct binaries.
  [[nodiscard]] std::size_t compiled() const { return compiled_; }
  [[nodiscard]] std::size_t cached() const { return cached_; }

 private:
  struct Build {
    std::vector<std::function<void(SharedBinary)>> done;
    cache::Claim claim;
    std::optional<jit::Recipe> unstarted;
  };

  SharedBinary find(const cache::BinaryKey& key);
  /// Starts `build` if it has not started. False while someone else has its claim.
  bool advance(const cache::BinaryKey& key, Build& build);
  void wait_for_others();
  void finish(const cache::BinaryKey& key, jit::Binary binary);
  void deliver(const cache::BinaryKey& key, const SharedBinary& binary);

  cache::Store& store_;
  std::stop_token stop_;
  EventLoop loop_;
  std::map<cache::BinaryKey, Build> pending_;
  std::map<cache::BinaryKey, std::weak_ptr<const jit::Binary>> seen_;
  std::size_t compiled_ = 0;
  std::size_t cached_ = 0;
  CompilePool pool_;  // Last, since its threads post to the loop.
};

}  // namespace autotune::tuner
