#pragma once

#include <thread>

#include "jit/compile/service.hpp"
#include "tuner/measure/compile_queue.hpp"
#include "tuner/measure/compile_workers.hpp"

namespace autotune::tuner {

struct CompileOptions {
  std::size_t jobs = 0;  ///< 0 to follow the machine's cores and free memory.
  Seconds timeout{120};
  bool batches = true;   ///< Variants may share a program.
  bool thrifty = false;  ///< Nobody waits for any one binary, so CPU time counts for more than its delay.
};

/// Threads that each have a worker process to compile in, for one device. They start as work arrives, and the
/// workers are killed with the pool. Only one thread may use it.
class CompilePool {
 public:
  struct Built {
    jit::KeyedBinary binary;
    std::stop_token unwanted;  ///< As it was submitted.
  };

  /// It is called on the pool's threads, with the binaries of one program or with an error, and must not
  /// throw.
  using Deliver = std::function<void(std::vector<Built>, std::exception_ptr)>;

  /// Starts one worker, to learn which NVRTC there is. Throws an environment Error if none suits `device`.
  /// `service` must outlive the pool.
  CompilePool(const Environment& environment, const jit::Device& device, const CompileOptions& options,
              const jit::CompileService& service, Deliver deliver, const std::stop_token& stop);
  ~CompilePool() { abandon(); }

  [[nodiscard]] const jit::Toolkit& toolkit() const { return workers_.toolkit(); }
  [[nodiscard]] const std::string& target() const { return target_; }  ///< Without any suffix.
  [[nodiscard]] std::size_t jobs() const { return jobs_; }
  [[nodiscard]] std::size_t width() const { return std::max(jobs_, queue_.width()); }

  /// `unfinished` counts the compiles that have not ended, this one included. No more threads than that
  /// start. A stop of `unwanted` drops the compile, or kills it. True if it does not begin before `release`.
  bool submit(const jit::Recipe& recipe, const cache::BinaryKey& key, std::stop_source unwanted,
              std::size_t unfinished);

  /// Says that no more is submitted for now, so that batches can be formed.
  void release() { queue_.release(); }

  /// Kills the compiles that are running and drops those that wait. Nothing is delivered after it returns.
  void abandon();

 private:
  class Backend;
  struct Outcome;

  /// A job with its translator, header and family, which are worked out once for each Translator::key.
  CompileJob job_like(const jit::Recipe& recipe, const std::string& target);

  void work(CompileWorkers::Seat& seat, const std::vector<CompileJob>& jobs);
  void compile_batch(CompileWorkers::Seat& seat, const std::vector<CompileJob>& jobs,
                     const std::stop_token& stop, Outcome& outcome);

  const jit::CompileService& service_;
  Deliver deliver_;
  std::size_t jobs_;
  bool batches_;
  CompileQueue queue_;
  CompileWorkers workers_;
  std::string target_;
  std::map<std::string, CompileJob> models_;  ///< By Translator::key.
  std::vector<std::jthread> threads_;
};

}  // namespace autotune::tuner
