#pragma once

#include "tuner/measure/reference.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::tuner {

/// Two launches of the reference gave different outputs, so nothing can be compared with it.
struct UnsteadyReference : Error {
  explicit UnsteadyReference(const std::string& message) : Error(Kind::no_configuration, message) {}
};

/// Decides, on the GPU, whether candidates are right and how long they take. For one thread at a time.
class Judge {
 public:
  /// Without a `timeout`, a launch's deadline follows from the time of the reference.
  Judge(Gpu& gpu, const Binding& binding, std::optional<Seconds> timeout);

  /// `reference` is the spec's reference kernel, built with that configuration. Without one, the first
  /// candidate that runs is the reference.
  void begin(Stage stage, const std::optional<Candidate>& reference);

  /// Times `candidate` with one launch, and with a few more unless it is clearly slow. One with the
  /// fingerprint of an earlier one that was right is not launched, and gets that one's time.
  Trial screen(const Candidate& candidate);

  /// Returns the time of each launch, or records a failure in `trial`. Throws UnsteadyReference.
  std::vector<double> time(const Candidate& candidate, int launches, Trial& trial);

  /// Gives `trial` its energy and its time from one long run, or a failure.
  void sustain(const Candidate& candidate, Trial& trial);

  /// The names of the buffers that are put back between repeated launches, which counts in their time.
  [[nodiscard]] std::vector<std::string> restored() const;

  /// The time that these launches stand for. Other work only ever adds to a time, so under load it is the
  /// least.
  [[nodiscard]] double time_from(const std::vector<double>& times) const;

  /// Names the key of the spec under which `candidate` would pass; empty if there is none.
  std::string advice(const Candidate& candidate);

  /// How many of `others` give the outputs of `first`. None do if that writes less than the reference does.
  std::size_t count_agreeing(const Candidate& first, const std::vector<Candidate>& others);

  /// Takes the GPU back, if it has had another workload meanwhile.
  void resume();

  /// What outputs are checked against, for people to read.
  [[nodiscard]] std::string reference_name() const;

  /// The configuration whose outputs count as right, if the spec gives nothing better.
  [[nodiscard]] std::optional<Config> self_reference() const;

  /// Empty until something has run.
  [[nodiscard]] const std::optional<Candidate>& reference() const { return reference_; }
  [[nodiscard]] const Measurement& reference_outputs() const { return reference_outputs_; }

  /// With the range of floats that suits the reference.
  [[nodiscard]] const Stage& stage() const { return stage_; }

  /// Looks whether other work is using the GPU. `screen` does so too, now and then.
  void watch_load();

  /// Whether either of the last two looks saw other work, or a quarter of all did.
  [[nodiscard]] bool under_load() const;

  [[nodiscard]] Gpu& gpu() const { return gpu_; }

 private:
  void note_load();
  Trial time_first(const Candidate& candidate);
  Measurement repeat(Repeat request, Seconds limit, Trial& trial);
  Trial adopt(const Candidate& candidate);
  void require_steady_reference();
  [[nodiscard]] Seconds deadline() const;
  [[nodiscard]] bool all_expected() const;

  Gpu& gpu_;
  const Binding& binding_;
  std::optional<Seconds> timeout_;
  Stage stage_;
  std::size_t staged_as_ = 0;
  std::optional<Candidate> reference_;
  Plan reference_plan_;
  Measurement reference_outputs_;
  bool tried_a_reference_ = false;
  bool found_steady_ = false;
  std::optional<Restore> restore_;  ///< It is settled by the first candidate that can be repeated.
  double known_ms_ = 0;             ///< The time of the reference, and then of the first right variant.
  std::optional<double> best_ms_;
  std::map<std::string, Trial> by_fingerprint_;
  std::vector<bool> loaded_;  ///< Whether each look saw other work.
};

}  // namespace autotune::tuner
