#pragma once

#include <shared_mutex>
#include <thread>

#include "base/mailbox.hpp"
#include "jit/compile/backend.hpp"
#include "tuner/measure/worker.hpp"

namespace autotune::tuner {

struct CompileOptions {
  std::size_t jobs = 0;  ///< 0 to follow the machine's cores and free memory.
  Seconds timeout{120};
};

/// Threads that each have a worker process to compile in, for one device. They start as work arrives, and the
/// workers are killed with the pool.
class CompilePool {
 public:
  /// Work for one of the threads, with that thread's worker. It must not throw, and must end once the token's
  /// stop is requested.
  using Task = std::function<void(const jit::CompileBackend&, const std::stop_token&)>;

  /// Starts one worker, to learn which NVRTC there is. Throws an environment Error if none suits `device`.
  CompilePool(const Environment& environment, const jit::Device& device, const CompileOptions& options,
              const std::stop_token& stop);
  ~CompilePool();

  [[nodiscard]] const jit::Toolkit& toolkit() const { return toolkit_; }
  [[nodiscard]] const std::string& target() const { return target_; }  ///< Without any suffix.
  [[nodiscard]] std::size_t jobs() const { return jobs_; }

  /// `unfinished` counts the tasks that have not ended, this one included. No more threads than that start.
  /// A stop of `unwanted` drops the task, or ends it.
  void submit(std::size_t unfinished, std::stop_source unwanted, Task task);

  /// Kills the compiles that are running and drops those that wait. No task runs after it returns.
  void abandon();

 private:
  class Backend;

  /// Starts `worker` if it is missing or dead.
  jit::Binary compile(const Compile& request, std::unique_ptr<Worker>& worker, const std::stop_token& stop);

  fs::path program_;
  LoadCompiler load_;
  Seconds timeout_;
  std::size_t jobs_;
  jit::Toolkit toolkit_;
  std::string target_;
  std::unique_ptr<Worker> first_worker_;

  Mailbox<std::pair<std::stop_source, Task>> waiting_;
  std::mutex turnstile_;      ///< Keeps new compiles from starving one that waits to run alone.
  std::shared_mutex memory_;  ///< Held exclusively by a compile that runs alone.
  std::vector<std::jthread> threads_;
};

}  // namespace autotune::tuner
