#pragma once

#include <atomic>
#include <shared_mutex>
#include <thread>

#include "base/mailbox.hpp"
#include "tuner/measure/worker.hpp"

namespace autotune::tuner {

struct CompileOptions {
  std::size_t jobs = 0;  ///< 0 to follow the machine's cores and free memory.
  Seconds timeout{120};
};

/// Compiler processes for one device. They start as work arrives, and are killed with the pool.
class CompilePool {
 public:
  /// Gets the binary, or the Error that says why there can be none. It is called on one of the pool's
  /// threads.
  using Callback = std::function<void(jit::Binary, std::exception_ptr)>;

  /// Starts one worker, to learn which NVRTC there is. Throws an environment Error if none suits `device`.
  CompilePool(const Environment& environment, const jit::Device& device, const CompileOptions& options,
              const std::stop_token& stop);
  ~CompilePool();

  [[nodiscard]] const jit::Toolkit& toolkit() const { return toolkit_; }
  [[nodiscard]] const std::string& target() const { return target_; }  ///< Without any suffix.
  [[nodiscard]] cache::BinaryKey key(const jit::Recipe& recipe) const;
  [[nodiscard]] std::size_t jobs() const { return jobs_; }

  void submit(jit::Recipe recipe, Callback done);

  /// Kills the compiles that are running and drops those that wait. No callback comes after it returns.
  void abandon();

 private:
  struct Job {
    jit::Recipe recipe;
    Callback done;
  };

  void serve(const std::stop_token& stop, std::unique_ptr<Worker> worker);
  jit::Binary compile(const jit::Recipe& recipe, std::unique_ptr<Worker>& worker,
                      const std::stop_token& stop);

  fs::path program_;
  LoadCompiler load_;
  Seconds timeout_;
  std::size_t jobs_;
  jit::Toolkit toolkit_;
  std::string target_;
  std::unique_ptr<Worker> first_worker_;

  Mailbox<Job> waiting_;
  std::atomic<std::size_t> unfinished_ = 0;
  std::mutex turnstile_;      ///< Keeps new compiles from starving one that waits to run alone.
  std::shared_mutex memory_;  ///< Held exclusively by a compile that runs alone.
  std::vector<std::jthread> threads_;
};

}  // namespace autotune::tuner
