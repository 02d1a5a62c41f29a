#pragma once

#include "tuner/measure/builder.hpp"
#include "tuner/measure/gpu.hpp"
#include "tuner/spec/program.hpp"

namespace autotune::tuner {

/// A configuration and its binary.
struct Candidate {
  Config config;
  SharedBinary binary;
};

/// " at n=77 with misaligned buffers", or as much of that as applies.
std::string circumstances(const Binding& binding, Alignment alignment);

/// Decides, on the GPU, whether candidates are right and how long they take. For one thread at a time.
class Judge {
 public:
  /// Without a `timeout`, a launch's deadline follows from the time of the reference.
  Judge(Gpu& gpu, const Binding& binding, std::optional<Seconds> timeout, Warn warn);

  /// `reference` is the spec's reference kernel, built with that configuration. Without one, the first
  /// candidate that runs is the reference.
  void begin(Workload workload, SharedBinary probes, const std::optional<Candidate>& reference);

  /// One launch, and a few more unless it is clearly slow.
  Trial screen(const Candidate& candidate);

  /// `trial` takes any failure; the times are returned.
  std::vector<double> time(const Candidate& candidate, int launches, Trial& trial);

  /// A judge with the same reference at other sizes, which takes over the GPU; empty if the reference cannot
  /// run there. `resume` takes the GPU back.
  std::optional<Judge> at(const Binding& other, Alignment alignment) const;
  void resume();

  /// What outputs are checked against, for people to read.
  [[nodiscard]] std::string reference_name() const;

  /// The configuration whose outputs count as right, if the spec gives nothing better.
  [[nodiscard]] std::optional<Config> self_reference() const;

  /// Looks whether other work is using the GPU. `screen` does so too, now and then.
  void watch_load();

  /// Whether either of the last two looks saw other work, or a quarter of all did.
  [[nodiscard]] bool under_load() const;

  [[nodiscard]] Gpu& gpu() const { return gpu_; }

 private:
  /// Empty, with the reason in `trial`, if it does not fit.
  std::optional<Launch> prepare(const Candidate& candidate, const LaunchRules& rules, Trial& trial);
  Trial adopt(const Candidate& candidate);
  [[nodiscard]] bool all_expected() const;

  Gpu& gpu_;
  const Binding& binding_;
  std::optional<Seconds> timeout_;
  Warn warn_;
  Alignment alignment_ = Alignment::generous;
  Workload workload_;
  SharedBinary probes_;
  std::optional<Candidate> reference_;
  double known_ms_ = 0;  ///< The time of the reference, and then of the first right variant.
  std::optional<double> best_ms_;
  std::vector<bool> loaded_;  ///< What each look saw.
  Clock::time_point watched_;
};

}  // namespace autotune::tuner
