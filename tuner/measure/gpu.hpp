#pragma once

#include "base/trace.hpp"
#include "tuner/measure/turns.hpp"
#include "tuner/measure/worker.hpp"

namespace autotune::tuner {

/// The recipes of the kernels that the GPU worker needs for `Stage`. Nothing can be timed before these are
/// compiled, so with enough `jobs` they come in several parts.
std::vector<jit::Recipe> probes_recipes(std::size_t jobs);

/// One GPU, reached through a worker that is replaced whenever a kernel takes it down. Each use waits its
/// turn among the tuners of that GPU. For one thread at a time.
class Gpu {
 public:
  /// Throws an environment Error, with the remedy, if the device cannot be used.
  Gpu(OpenDevice choice, std::stop_token stop, Trace trace = {});

  [[nodiscard]] const jit::Device& device() const { return device_; }

  /// Other calls do this when they need it, but it can be done early, while the first binaries compile.
  void open_context();

  /// The buffers for what follows. They are staged when they are first needed.
  /// The number that it returns stays that of `workload` until the next call.
  std::size_t set_workload(Stage stage);
  [[nodiscard]] std::size_t workload() const { return workloads_; }

  /// Unless it fails, the outputs of its launch become the ones against which `run` checks.
  Measurement set_reference(RunReference request, Seconds limit);

  /// A fault or a missed deadline is a status, and the worker is gone before this returns. What an
  /// accident spoils is tried again, and so is all else that this class does.
  Measurement run(const RunVariant& request, Seconds limit);

  Measurement repeat(const Repeat& request, Seconds limit);

  /// The bytes of each output in turn, as the last launch has left them, or as they were staged.
  MemoryFile outputs();

  jit::Resources inspect(const Launch& launch);

  /// Looks for `milliseconds` at how much other work the GPU has, and sets `last_load`.
  void watch_load(double milliseconds);

  /// The share of a look for which other work had the GPU, and when that look ended.
  struct Load {
    double share = 0;
    Clock::time_point when;
  };
  [[nodiscard]] const Load& last_load() const { return last_load_; }

  /// What is holding the GPU's clocks down now, such as "thermal slowdown".
  std::vector<std::string> throttling();

  /// The bytes of GPU memory that a workload could have.
  std::uint64_t available_memory();

  /// How often a kernel has taken the worker down.
  [[nodiscard]] std::size_t faults() const { return faults_; }
  [[nodiscard]] const OpenDevice& choice() const { return choice_; }

  /// Keeps other tuners off the GPU between uses too.
  [[nodiscard]] Turns::Turn take_turn() { return {*turns_, stop_}; }

 private:
  void start();
  void stage();

  /// Asks the worker, and adds the time to the trace as `work`.
  template <class Question>
  typename Question::Reply exchange(const char* work, const Question& question,
                                    Seconds limit = kWorkerPatience);
  template <class Question>
  typename Question::Reply ask(const char* work, const Question& question, bool needs_workload);
  template <class Question>
  Measurement measure(const Question& question, Seconds limit);
  template <class Question>
  Measurement measure_once(const Question& question, Seconds limit);

  OpenDevice choice_;
  std::stop_token stop_;
  Trace trace_;
  std::optional<Worker> worker_;
  jit::Device device_;
  std::optional<Turns> turns_;
  Stage stage_;
  std::optional<RunReference> reference_;
  std::set<std::string> judged_;  ///< The digests of the plans that the workload's judge has accepted.
  Load last_load_;
  bool staged_ = false;
  std::size_t workloads_ = 0;
  std::size_t faults_ = 0;
};

}  // namespace autotune::tuner
