#pragma once

#include "tuner/runtime/ranking.hpp"
#include "tuner/runtime/signature.hpp"

namespace autotune::runtime {

/// What is left of a spec's expressions at launch reads these slots: the problem sizes, then the spec's
/// builtins.
using LaunchSlots = boost::container::small_vector<tuner::Value, 12>;

/// Fixes the device and `config` in an expression, which then reads LaunchSlots.
class Specialiser {
 public:
  Specialiser(const tuner::Binding& binding, const tuner::Config& config);
  [[nodiscard]] tuner::Expression operator()(const tuner::Expression& expression) const {
    return expression.bound(known_, shift_);
  }

 private:
  std::vector<std::optional<tuner::Value>> known_;
  std::size_t shift_;
};

/// One configuration in one context, with all worked out that does not depend on the sizes.
/// `load` needs the dispatcher's lock; the rest is lock-free.
class Variant {
 public:
  Variant(const tuner::Binding& binding, Proposal proposal);

  [[nodiscard]] const Proposal& proposal() const { return proposal_; }

  /// Whether the constraints hold at these sizes.
  [[nodiscard]] bool allowed(const LaunchSlots& slots) const {
    return std::all_of(conditions_.begin(), conditions_.end(), [&](const tuner::Expression& condition) {
      return condition.evaluate({slots.data(), slots.size()}).truth();
    });
  }

  [[nodiscard]] bool settled() const { return settled_.load(std::memory_order_acquire); }

  /// Gets its binary and loads it, or finds out that it cannot run. Either way it is then settled.
  /// `device` must outlive it.
  void load(Services& services, const tuner::Program& program, const jit::Device& device, tuner::Sizes sizes,
            ContextId context);

  enum class Fit { launch, nothing_to_do, no };

  /// Needs it settled. For `no`, `why` gets the reason unless it is null.
  Fit fit(LaunchSlots& slots, jit::Geometry& geometry, tuner::Trial* why = nullptr) const;

  /// Needs it to fit.
  [[nodiscard]] const Loaded& loaded() const { return *loaded_; }

  std::atomic<Variant*> next = nullptr;  ///< What to try if this one does not fit.

 private:
  /// The numbers of a Geometry, by index: the block, the cluster and the shared bytes, then the grid.
  static constexpr std::size_t kFirstOfGrid = 7;
  static std::int64_t& number_of(jit::Geometry& geometry, std::size_t index);

  Proposal proposal_;
  const jit::Device* device_ = nullptr;
  std::size_t occupancy_slot_;
  std::vector<tuner::Expression> conditions_;
  jit::Geometry fixed_;
  std::vector<std::pair<std::size_t, tuner::Expression>> block_rules_;  ///< Those that vary with the sizes.
  std::vector<std::pair<std::size_t, tuner::Expression>> grid_rules_;
  int resident_blocks_ = 1;
  std::optional<Loaded> loaded_;
  tuner::Trial failure_;
  std::atomic<bool> settled_ = false;
};

}  // namespace autotune::runtime
