#pragma once

#include "cache/store.hpp"
#include "tuner/check/checker.hpp"
#include "tuner/measure/gpu.hpp"
#include "tuner/problem/program.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::tuner {

/// What `Tuner::verify` is to check.
struct VerifyRequest {
  Sizes sizes;
  std::optional<Case> at;            ///< The traits and overlaps of a launch, for the spec's data.
  std::optional<Workload> workload;  ///< Or else a copy of a launch's own arguments.
  bool sanitize = true;
};

class ShapeTuner;

/// Tunes kernels on one GPU, one after another. No CUDA call is made in this process.
class Tuner {
 public:
  /// Throws an environment Error, with the remedy, if the GPU cannot be used. `warn` may be called from
  /// another thread. Once `stop` is requested, work ends with a cancelled Error and finished trials are kept.
  Tuner(const OpenDevice& choice, Warn warn, std::stop_token stop, Trace trace = {});

  [[nodiscard]] const jit::Device& device() const { return gpu_.device(); }
  [[nodiscard]] cache::Store& store() { return store_; }

  /// Answers from the cache if its winner came from a search at least as wide as the one asked for.
  /// Without a `workload`, it tunes on the data that the spec describes.
  TuneResult tune(const Program& program, const Sizes& sizes, const TuneOptions& options,
                  std::optional<Workload> workload = {});

  /// Chooses the winners of the problems of an objective that has shapes, and returns a result for each. They
  /// are those of `over`, or else the ones that the caches have recorded. `tune` does so too for any of them.
  std::vector<TuneResult> tune_together(const Program& program, const TuneOptions& options);

  /// Tells the cache that its winner has answered a tuning. The program may have come back after another
  /// version of its kernel, or state other `bytes` or `flops` than when it was tuned.
  void renew(const Program& program, const Sizes& sizes);

  /// A configuration at a problem, on the spec's data or on a captured `workload`.
  struct Contestant {
    const Program& program;
    Sizes sizes;
    Config config;
    std::optional<Workload> workload;
  };

  /// Measures one configuration of each program by its objective, several times and in turn, and returns the
  /// scores of each. Nothing is stored but binaries.
  std::vector<std::vector<double>> measure_in_turn(const std::vector<Contestant>& contestants,
                                                   const TuneOptions& options);

  /// Launches a configuration on its data so many times, without a deadline or a reference. Returns what
  /// became of it, which has no time.
  Trial launch(const Contestant& chosen, int launches, const TuneOptions& options);

  /// Checks the nearest winner and its fallbacks around this problem, and times nothing. A winner that proves
  /// wrong at its own problem, or everywhere, gives way to the next fastest.
  Findings verify(const Program& program, VerifyRequest request, const TuneOptions& options);

  /// Throws an input Error if the default configuration reaches beyond the buffers of a call's `copy`.
  void check_lengths(const Program& program, const Sizes& sizes, Workload copy, const TuneOptions& options);

  /// Whether `verify` would find something left to check. It needs no context and no compiler.
  bool needs_verifying(const Program& program, const VerifyRequest& request);

  enum class Need { nothing, recheck, search };

  /// What `tune` would begin with. It writes nothing.
  Need need(const Program& program, const Sizes& sizes, const TuneOptions& options,
            const std::optional<Workload>& workload);

 private:
  friend class ShapeTuner;

  TuneResult tune_alone(const Program& program, const Sizes& sizes, const TuneOptions& options,
                        std::optional<Workload> workload);
  Need need_alone(const Program& program, const Sizes& sizes, const TuneOptions& options,
                  const std::optional<Workload>& workload);
  /// Null unless the objective chooses the winner of that problem together with others.
  std::shared_ptr<ShapeTuner> shape_tuner(const Program& program, const Sizes& sizes,
                                          const TuneOptions& options,
                                          const std::optional<Workload>& workload);
  void warn_of_mps();
  /// Fills in `result` from the cache, and returns true, if that has a winner that is good enough.
  bool recall(const Program& program, const Binding& binding, const std::string& data,
              const TuneOptions& options, TuneResult& result);
  void measure(const Program& program, Subject subject, const TuneOptions& options, Clock::time_point start,
               cache::Transaction& transaction, TuneResult& result);

  Environment environment_;
  Warn warn_;
  std::stop_token stop_;
  Trace trace_;
  cache::Store store_;
  Gpu gpu_;
  bool warned_of_mps_ = false;
  std::set<std::string> warned_of_shapes_;
  std::map<std::string, std::vector<TuneResult>> chosen_together_;
};

/// What the spec describes, or a `copy` of a caller's arguments with the spec's textures.
Subject make_subject(const Binding& binding, std::optional<Workload> copy, std::string data);

/// The name of the data of `copy`, or else of the spec's.
std::string data_name(const Spec& spec, const std::optional<Workload>& copy);

/// Throws the input Errors that show without a GPU, so that they come before any about the GPU.
void check_without_device(const Spec& spec, const Sizes& sizes);

}  // namespace autotune::tuner
