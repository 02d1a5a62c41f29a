#pragma once

#include <condition_variable>
#include <list>
#include <shared_mutex>

#include "base/mutex.hpp"
#include "tuner/measure/worker.hpp"

namespace autotune::tuner {

/// The processes that compile for one device. Each header is precompiled once, by a worker that from then on
/// only forks the workers that use it. Thread-safe.
class CompileWorkers {
 public:
  /// Where one thread keeps its worker.
  struct Seat {
    std::unique_ptr<Worker> worker;
    std::string header;     ///< The one that the worker was started for.
    std::stop_token ended;  ///< It stops even the work that others wait for.
  };

  /// It is told the CPU time of each header that was precompiled, and 0 if that failed.
  using HeaderWatch = std::function<void(const std::string& header, double milliseconds)>;

  /// Starts one worker, to learn which NVRTC there is. Throws an environment Error if there is none.
  CompileWorkers(const Environment& environment, const jit::Device& device, Seconds timeout,
                 HeaderWatch watch, const std::stop_token& stop);
  ~CompileWorkers();

  [[nodiscard]] const jit::Toolkit& toolkit() const { return toolkit_; }

  /// The first seat comes with a worker. Only one thread may ask for seats.
  Seat new_seat() { return {std::move(first_worker_)}; }

  /// `header` is as in CompileJob. A compile whose worker is lost gives a Binary that says so.
  jit::Binary compile(Seat& seat, const std::string& header, const Compile& request,
                      const std::stop_token& stop);

  /// Empty if the worker is lost, or overruns the request's limit or the timeout.
  std::optional<jit::BatchResult> compile(Seat& seat, const std::string& header, const CompileBatch& request,
                                          const std::stop_token& stop);

 private:
  /// A precompiled header. Only the thread that has made it `busy` may use `worker` and `losses`.
  struct Holder {
    std::string header;
    bool busy = false;
    std::unique_ptr<Worker> worker;
    int losses = 0;
  };

  std::unique_ptr<Worker> spawn_compiler(const std::stop_token& stop) const;

  /// Sees to it that `seat` has a living worker, with `header` if that can be had.
  void fill(Seat& seat, const std::string& header, const Precompile& request, const std::stop_token& stop);

  /// Null if the header cannot be shared.
  std::unique_ptr<Worker> fork_from(Holder& holder, Seat& seat, const Precompile& request);

  /// Waits until no other thread uses the header's Holder. It is the caller's until the pointer ends.
  std::shared_ptr<Holder> borrow(const std::string& header, const std::stop_token& stop);

  fs::path program_;
  LoadCompiler load_;
  Seconds timeout_;
  HeaderWatch watch_;
  jit::Toolkit toolkit_;
  std::unique_ptr<Worker> first_worker_;

  Mutex mutex_;
  std::condition_variable_any returned_;
  std::list<std::shared_ptr<Holder>> holders_ GUARDED_BY(mutex_);  ///< The latest to be used comes first.

  std::mutex turnstile_;      ///< Keeps new compiles from starving one that waits to run alone.
  std::shared_mutex memory_;  ///< Held exclusively by a compile that runs alone.
};

}  // namespace autotune::tuner
