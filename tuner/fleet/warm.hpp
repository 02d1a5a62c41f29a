#pragma once

#include "tuner/fleet/jobs.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::tuner {

enum class Outcome {
  tuned,
  confirmed,  ///< An earlier driver's winner stood.
  verified,   ///< The winner was there, and has had checks that it lacked.
  cached,
  compiled,  ///< For an architecture.
  partial,   ///< The budget ended its search, and the best so far is stored.
  deferred,  ///< The budget was spent before it began.
  empty,
  failed,
  would_tune,
  would_recheck,
  would_verify,
  would_compile,
};

std::string_view name_of(Outcome outcome);

/// What became of a job on one model of GPU.
struct Warmed {
  const Job* job = nullptr;
  Outcome outcome = Outcome::deferred;
  TuneResult result;
  Error::Kind failure_kind = Error::Kind::no_configuration;  ///< Of `result.failure`.

  [[nodiscard]] std::size_t new_trials() const {
    return result.cached ? 0 : result.trials.size() - result.resumed;
  }
};

struct WarmOptions {
  Environment environment;
  TuneOptions tune;  ///< Its budget and its count of compile jobs are totals.
  bool dry_run = false;
  std::function<void(const Warmed&)> finished;  ///< Called from one thread at a time.
  Warn warn;                                    ///< Called from any thread.
  std::stop_token stop;
};

/// The GPUs that are present. Throws an environment Error, with the remedy, if there is none.
std::vector<jit::Device> list_gpus(const Environment& environment, const std::stop_token& stop);

/// Tunes each job once for each model among `gpus`, on all of them at once. A job's failure is an Outcome.
void warm_gpus(const std::vector<Job>& jobs, const std::vector<jit::Device>& gpus,
               const WarmOptions& options);

/// Compiles, for each architecture, what launches could run there: the default configuration and the
/// winners that the caches hold. With `all`, every configuration. It needs no GPU.
void warm_binaries(const std::vector<Job>& jobs, const std::vector<jit::Device>& architectures, bool all,
                   const WarmOptions& options);

}  // namespace autotune::tuner
