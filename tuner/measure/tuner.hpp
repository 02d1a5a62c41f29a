#pragma once

#include "cache/store.hpp"
#include "tuner/measure/gpu.hpp"
#include "tuner/measure/tuning.hpp"
#include "tuner/spec/program.hpp"

namespace autotune::tuner {

/// Tunes kernels on one GPU, one after another. No CUDA call is made in this process.
class Tuner {
 public:
  /// Throws an environment Error, with the remedy, if the GPU cannot be used. `warn` may be called from
  /// another thread. Once `stop` is requested, work ends with a cancelled Error and finished trials are kept.
  Tuner(const OpenDevice& choice, Warn warn, std::stop_token stop);

  [[nodiscard]] const jit::Device& device() const { return gpu_.device(); }
  [[nodiscard]] cache::Store& store() { return store_; }

  /// Answers from the cache if its winner came from a search at least as wide as the one asked for.
  /// Without a `workload`, it tunes on the data that the spec describes.
  TuneResult tune(const Program& program, const Sizes& sizes, const TuneOptions& options,
                  std::optional<Workload> workload = {});

  enum class Need { nothing, recheck, search };

  /// What `tune` would begin with. It writes nothing.
  Need need(const Program& program, const Sizes& sizes, const TuneOptions& options);

 private:
  bool recall(const Program& program, const Binding& binding, const TuneOptions& options, TuneResult& result);
  void measure(const Program& program, const Binding& binding, Workload workload, const TuneOptions& options,
               Clock::time_point start, TuneResult& result);

  Environment environment_;
  Warn warn_;
  std::stop_token stop_;
  cache::Store store_;
  Gpu gpu_;
};

/// Throws the input Errors that show without a GPU, so that they come before any about the GPU.
void check_without_device(const Spec& spec, const Sizes& sizes);

}  // namespace autotune::tuner
