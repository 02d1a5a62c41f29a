#pragma once

#include "runtime/footprints.hpp"
#include "runtime/lane.hpp"
#include "runtime/services.hpp"
#include "runtime/signature.hpp"
#include "tuner/select/selector.hpp"

namespace autotune::runtime {

using tuner::Proposal;

/// One configuration in one context, with all worked out that does not depend on the sizes.
/// Thread-safe, and only `load` takes a lock.
class Variant {
 public:
  Variant(const tuner::Binding& binding, Proposal proposal);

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

  /// Whether `load` has ended, with or without success.
  [[nodiscard]] bool settled() const { return settled_.load(std::memory_order_acquire); }

  /// Gets its binary and loads it, or finds out that it cannot run.
  /// `device` must outlive it.
  void load(Services& services, const tuner::Program& program, const jit::Device& device, tuner::Sizes sizes,
            ContextId context);

  enum class Fit { launch, nothing_to_do, no };

  /// Works out the geometry of a launch. Call `load` first. For `no`, `why` gets the reason unless it is
  /// null.
  Fit fit(LaunchSlots slots, jit::Geometry& geometry, tuner::Trial* why = nullptr) const {
    geometry = fixed_;
    slots[occupancy_slot_] = resident_blocks_;
    if (!plain_) return fit_fully(slots, geometry, why);
    for (const auto& [index, rule] : grid_rules_) {
      const std::int64_t blocks = geometry.grid[index - kFirstOfGrid] = rule.integer(slots);
      if (blocks < 1 || blocks > jit::kMaxGrid[index - kFirstOfGrid]) return fit_fully(slots, geometry, why);
    }
    return Fit::launch;
  }

  /// The driver refused a cooperative grid that `fit` had passed, since its clusters were not all resident at
  /// once. From now on `fit` refuses that grid, and larger ones of the same occupancy.
  void note_too_large(LaunchSlots slots, const jit::Geometry& geometry) {
    too_large_ = demand_of(slots, geometry);
  }

  /// Replaces the arguments that follow the configuration.
  void complete(Call& call, LaunchSlots slots) const {
    if (computes_) [[unlikely]]
      compute(call, slots);
  }

  /// Call this only after `fit` has returned `launch`.
  [[nodiscard]] const Loaded& loaded() const { return *loaded_; }

  std::atomic<Variant*> next = nullptr;  ///< What to try if this one does not fit.

 private:
  /// The numbers of a Geometry, by index: the block, the cluster and the shared bytes, then the grid.
  static constexpr std::size_t kFirstOfGrid = 7;
  static std::int64_t& number_of(jit::Geometry& geometry, std::size_t index);

  /// What a cooperative grid asks of the GPU.
  struct Demand {
    std::int32_t blocks;
    std::int32_t blocks_per_sm;
  };
  [[nodiscard]] Demand demand_of(LaunchSlots slots, const jit::Geometry& geometry) const;

  [[gnu::noinline]] Fit fit_fully(LaunchSlots slots, jit::Geometry& geometry, tuner::Trial* why) const;

  struct ComputedArgument {
    std::size_t index;
    tuner::Scalar type;
    tuner::Formula value;
  };
  [[gnu::noinline]] void compute(Call& call, LaunchSlots slots) const;

  // What a launch reads comes first, to share cache lines.
  std::atomic<bool> settled_ = false;
  bool plain_ = false;  ///< It is loaded, and only the range of its grid is left to check.
  bool computes_ = false;
  bool guarded_;
  bool winner_;
  bool makeshift_;
  std::atomic<bool> warned_ = false;
  int resident_blocks_ = 1;
  std::size_t occupancy_slot_;
  std::vector<tuner::Formula> conditions_;
  std::vector<std::pair<std::size_t, tuner::Formula>> grid_rules_;  ///< Those that vary with the sizes.
  jit::Geometry fixed_;
  Lane lane_;
  std::optional<Loaded> loaded_;
  std::vector<std::pair<std::size_t, tuner::Formula>> block_rules_;
  std::vector<ComputedArgument> computed_;
  const jit::Device* device_ = nullptr;
  Proposal proposal_;
  tuner::Trial failure_;
  std::mutex loading_;  ///< Held by `load`. Once `settled_` is set, what it wrote is read without a lock.
  std::atomic<Demand> too_large_{Demand{}};
};

}  // namespace autotune::runtime
