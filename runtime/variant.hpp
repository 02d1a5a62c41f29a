#pragma once

#include "runtime/footprints.hpp"
#include "runtime/lane.hpp"
#include "runtime/sequence.hpp"
#include "tuner/select/selector.hpp"

namespace autotune::runtime {

using tuner::Proposal;

/// One configuration in one context, with all worked out that does not depend on the sizes.
/// Thread-safe, and only `load` takes a lock.
class Variant {
 public:
  /// `device` must outlive it.
  Variant(const tuner::Binding& binding, const jit::Device& device, Proposal proposal);

  [[nodiscard]] const Proposal& proposal() const { return proposal_; }

  /// Whether the constraints hold at these sizes.
  [[nodiscard]] bool allowed(LaunchSlots slots) const {
    for (const tuner::Formula& condition : conditions_)
      if (!condition.truth(slots)) return false;
    return true;
  }

  /// Whether its Proposal may refuse a launch.
  [[nodiscard]] bool guarded() const { return guarded_; }
  [[nodiscard]] const Lane& lane() const { return lane_; }
  [[nodiscard]] bool winner() const { return winner_; }

  /// Whether it only stands in for a default that is wrong or cannot be launched, which earns a warning.
  [[nodiscard]] bool makeshift() const { return makeshift_; }

  /// Returns true at the first call only.
  bool first_warning() { return !warned_.load(std::memory_order_relaxed) && !warned_.exchange(true); }

  /// Works out a launch: its `geometry`, or for a variant with a sequence all that `room` holds. For `no`,
  /// `why` gets the reason unless it is null.
  Fit fit(LaunchSlots slots, Room* room, jit::Geometry& geometry, tuner::Trial* why = nullptr) const {
    if (sequence_) [[unlikely]]
      return fit_sequence(slots, *room, why);
    return launcher_->fit(slots, geometry, why);
  }

  /// Loads what `fit` has found unloaded, or finds out that it cannot run.
  void load(Services& services, const tuner::Program& program, const tuner::Binding& binding,
            ContextId context, const Room* room);

  /// Replaces the arguments that follow the configuration.
  void complete(Call& call, LaunchSlots slots) const {
    if (computes_) [[unlikely]]
      compute(call, slots);
  }

  /// Null if it has just one step, which always runs and takes what the caller passes. Then it has a
  /// launcher.
  [[nodiscard]] Sequence* sequence() const { return sequence_.get(); }
  [[nodiscard]] Launcher& launcher() { return *launcher_; }

  std::atomic<Variant*> next = nullptr;  ///< What to try if this one does not fit.

 private:
  [[gnu::noinline]] Fit fit_sequence(LaunchSlots slots, Room& room, tuner::Trial* why) const;

  struct ComputedArgument {
    std::size_t index;
    tuner::Scalar type;
    tuner::Formula value;
  };
  [[gnu::noinline]] void compute(Call& call, LaunchSlots slots) const;

  // What a launch reads comes first, to share cache lines.
  bool computes_ = false;
  bool guarded_;
  bool winner_;
  bool makeshift_;
  std::atomic<bool> warned_ = false;
  std::unique_ptr<Sequence> sequence_;
  std::vector<tuner::Formula> conditions_;
  Lane lane_;
  std::optional<Launcher> launcher_;
  std::vector<ComputedArgument> computed_;
  Proposal proposal_;
};

}  // namespace autotune::runtime
