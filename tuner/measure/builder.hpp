#pragma once

#include <map>

#include "base/mailbox.hpp"
#include "jit/compile/service.hpp"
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
  void run_one(const std::stop_token& stop, Clock::time_point deadline = kNever);

  /// As `run_one`, and then runs the other events that are there by now.
  void run_all(const std::stop_token& stop, Clock::time_point deadline) {
    run_one(stop, deadline);
    while (const auto event = events_.try_pop()) (*event)();
  }

  void clear() {
    while (events_.try_pop()) continue;
  }

 private:
  cache::Batch batch_;
  Mailbox<std::function<void()>> events_;
};

/// Runs the CompileService on a pool of workers, so that the thread that leads a run can ask for many
/// binaries and wait for none. Only that thread may use it. Requests for the same binary share one build.
class Builder {
 public:
  /// Names one request. It is never 0.
  using Ticket = std::uint64_t;

  Builder(cache::Store& store, const Environment& environment, jit::Device device,
          const CompileOptions& options, std::stop_token stop)
      : device_(std::move(device)),
        service_(store, device_),
        stop_(std::move(stop)),
        loop_(store),
        pool_(environment, device_, options, service_, std::bind_front(&Builder::deliver, this), stop_) {}

  /// `done` is called from the loop, never from here.
  Ticket build(const jit::Recipe& recipe, std::function<void(SharedBinary)> done);

  /// Drops a request, so that its callback is never called. If nobody else waits for that binary, its compile
  /// is dequeued or killed, and nothing is stored. A request that has been answered is ignored.
  void cancel(Ticket ticket);

  /// How many distinct unfinished builds keep the workers usefully busy: one for each job, or more once
  /// batches have proved to pay. Batches are formed from the requests that are made between two runs of the
  /// loop.
  [[nodiscard]] std::size_t width() const { return pool_.width(); }

  /// Runs the loop until the binary is there.
  SharedBinary build_now(const jit::Recipe& recipe);

  /// Forgets every build that has not ended, and every event that waits.
  void abandon();

  [[nodiscard]] EventLoop& loop() { return loop_; }
  [[nodiscard]] const CompilePool& pool() const { return pool_; }
  [[nodiscard]] cache::BinaryKey key(const jit::Recipe& recipe) const {
    return jit::binary_key(recipe, pool_.toolkit(), device_);
  }

  // Counts of distinct binaries.
  [[nodiscard]] std::size_t compiling() const { return pending_.size(); }
  [[nodiscard]] std::size_t compiled() const { return compiled_; }
  [[nodiscard]] std::size_t cached() const { return cached_; }

 private:
  struct Asker {
    cache::BinaryKey key;
    std::function<void(SharedBinary)> done;
  };

  struct Pending {
    std::vector<Ticket> tickets;
    std::stop_source unwanted;
  };

  /// Hands the pool's results to the loop. Any thread may call it.
  void deliver(std::vector<CompilePool::Built> results, const std::exception_ptr& error);

  /// Calls the request's callback, unless it was cancelled.
  void answer(Ticket ticket, const SharedBinary& binary);

  /// Counts the binary, and remembers it for as long as anyone holds the result.
  SharedBinary share(jit::KeyedBinary built);

  jit::Device device_;
  jit::CompileService service_;
  std::stop_token stop_;
  EventLoop loop_;
  Ticket last_ticket_ = 0;
  bool holding_ = false;  ///< The pool holds jobs back, and the event that releases them is posted.
  std::map<Ticket, Asker> askers_;
  std::map<cache::BinaryKey, Pending> pending_;
  std::map<cache::BinaryKey, std::weak_ptr<const jit::Binary>> seen_;
  SharedBinary last_read_;  ///< It is held because a check asks for the same binary at each probe.
  std::size_t compiled_ = 0;
  std::size_t cached_ = 0;
  CompilePool pool_;  // Last, since its threads use the service and the loop.
};

}  // namespace autotune::tuner
