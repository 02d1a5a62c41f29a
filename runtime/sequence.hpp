#pragma once

#include "runtime/launcher.hpp"

namespace autotune::runtime {

template <class Visit>
void for_each_bit(std::uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
}

/// The steps and locals of one configuration in one context. A step is loaded when a launch first runs it.
/// Thread-safe: what belongs to one launch goes to its Room.
class Sequence {
 public:
  /// With `gives_way`, a workspace of the caller's that is too small does not fit. Without, it is an Error.
  Sequence(const tuner::Binding& binding, const jit::Device& device, const tuner::Config& config,
           const tuner::Steps& steps, bool gives_way);

  /// Chooses the steps, and drafts their locals. For `no`, `why` gets the reason unless it is null.
  Fit fit(LaunchSlots slots, Room& room, tuner::Trial* why) const;

  /// Loads the steps that `fit` has chosen.
  void load(const StepLoader& loader, const Room& room);

  /// Calls `visit` with the Launcher of each of those.
  template <class Visit>
  void for_each_step(const Room& room, const Visit& visit) {
    for_each_bit(room.steps, [&](std::size_t index) { visit(steps_[index]->launcher); });
  }

  /// Completes the locals and queues the steps. As Launcher::launch, it returns false if nothing has run.
  bool launch(const jit::Driver& driver, ContextId context, Call& call, CUstream stream);

 private:
  struct Part {
    Part(const tuner::Binding& binding, const jit::Device& device, const tuner::Config& config,
         const tuner::Step& step);

    std::optional<tuner::Formula> when;
    std::uint64_t locals = 0;  ///< A bit for each.
    bool dependent;
    Launcher launcher;
  };

  struct VaryingField {
    const tuner::Field* field;
    tuner::Formula value;
    bool is_word;  ///< It is an int64, which needs no conversion.
  };

  struct Drafter {
    const tuner::Local* local = nullptr;
    std::size_t offset = 0;  ///< In Room::drafts.
    std::string fixed;       ///< The draft without its varying fields.
    std::vector<VaryingField> varying;
  };

  static Drafter drafter_of(const tuner::Local& local, const tuner::Specialiser& specialise,
                            std::size_t offset);
  Fit draft_locals(LaunchSlots slots, Room& room, tuner::Trial* why) const;

  std::vector<std::unique_ptr<Part>> steps_;
  std::vector<Drafter> locals_;  ///< One for each of the spec's. It is empty if no step here needs it.
  const tuner::Spec& spec_;
  const jit::Device& device_;
  bool gives_way_;
};

}  // namespace autotune::runtime
