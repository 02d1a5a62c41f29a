#pragma once

#include "runtime/call.hpp"
#include "runtime/services.hpp"
#include "tuner/expr/formula.hpp"

namespace autotune::runtime {

enum class Fit {
  launch,
  nothing_to_do,
  no,
  unloaded,  ///< It must be loaded, and then asked again.
};

/// What it takes to get the binary of a step.
struct StepLoader {
  Services& services;
  const tuner::Program& program;
  const tuner::Binding& binding;
  const tuner::Config& config;
  ContextId context;
  const std::string& compiler;  ///< The one whose binary is preferred.
};

/// One step of one configuration in one context, with all of its launch worked out that does not depend on
/// the sizes. Thread-safe, and only `load` takes a lock.
class Launcher {
 public:
  /// `step` and `device` must outlive it.
  Launcher(const tuner::Binding& binding, const jit::Device& device, const tuner::Config& config,
           const tuner::Step& step);

  /// Gets its binary and loads it, or finds out that it cannot run.
  void load(const StepLoader& loader);

  /// Works out the geometry of a launch. For `no`, `why` gets the reason unless it is null.
  Fit fit(LaunchSlots slots, jit::Geometry& geometry, tuner::Trial* why) const {
    if (!plain_.load(std::memory_order_acquire)) return fit_fully(slots, geometry, why);
    geometry = fixed_;
    slots[occupancy_slot_] = resident_blocks_;
    for (const auto& [index, rule] : grid_rules_) {
      const std::int64_t blocks = geometry.grid[index - kFirstOfGrid] = rule.integer(slots);
      if (blocks < 1 || blocks > jit::kMaxGrid[index - kFirstOfGrid]) return fit_fully(slots, geometry, why);
    }
    return Fit::launch;
  }

  /// `geometry` must be what `fit` gave. Returns false, with nothing launched, if the driver cannot keep all
  /// clusters of a cooperative grid resident. From then on `fit` refuses that grid, and larger ones of the
  /// same occupancy.
  bool launch(const jit::Geometry& geometry, CUstream stream, void** arguments) {
    try {
      loaded_->function.launch(geometry, stream, arguments);
      return true;
    } catch (const jit::DriverError& error) {
      if (error.code() != CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) throw;
      too_large_ = demand_of(geometry);
      return false;
    }
  }

  /// Call this only after `fit` has returned `launch`.
  [[nodiscard]] const Loaded& loaded() const { return *loaded_; }
  [[nodiscard]] const tuner::Step& step() const { return step_; }

 private:
  /// The numbers of a Geometry, by index: the block, the cluster and the shared bytes, then the grid.
  static constexpr std::size_t kFirstOfGrid = 7;
  static std::int64_t& number_of(jit::Geometry& geometry, std::size_t index);

  /// What a cooperative grid asks of the GPU.
  struct Demand {
    std::int32_t blocks;
    std::int32_t blocks_per_sm;
  };
  [[nodiscard, gnu::noinline]] Demand demand_of(const jit::Geometry& geometry) const;

  [[gnu::noinline]] Fit fit_fully(LaunchSlots slots, jit::Geometry& geometry, tuner::Trial* why) const;

  // What a launch reads comes first, to share cache lines.
  std::atomic<bool> plain_ = false;    ///< It is loaded, and only the range of its grid is left to check.
  std::atomic<bool> settled_ = false;  ///< `load` has ended, with or without success.
  int resident_blocks_ = 1;
  std::size_t occupancy_slot_;
  std::vector<std::pair<std::size_t, tuner::Formula>> grid_rules_;  ///< Those that vary with the sizes.
  jit::Geometry fixed_;
  std::optional<Loaded> loaded_;
  std::vector<std::pair<std::size_t, tuner::Formula>> block_rules_;
  const tuner::Spec& spec_;
  const tuner::Step& step_;
  const jit::Device& device_;
  tuner::Trial failure_;
  std::mutex loading_;  ///< Held by `load`. Once `settled_` is set, what it wrote is read without a lock.
  std::atomic<Demand> too_large_{Demand{}};
};

}  // namespace autotune::runtime
