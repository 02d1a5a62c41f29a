#include "runtime/launcher.hpp"

namespace autotune::runtime {

std::int64_t& Launcher::number_of(jit::Geometry& geometry, std::size_t index) {
  if (index >= kFirstOfGrid) return geometry.grid[index - kFirstOfGrid];
  return index < 3 ? geometry.block[index] : index < 6 ? geometry.cluster[index - 3] : geometry.shared_bytes;
}

Launcher::Launcher(const tuner::Binding& binding, const jit::Device& device, const tuner::Config& config,
                   const tuner::Step& step)
    : occupancy_slot_(binding.sizes().size() + tuner::Spec::blocks_per_sm),
      spec_(binding.spec()),
      step_(step),
      device_(device) {
  const tuner::Specialiser specialise(binding, config);
  fixed_.cooperative = step.launch.cooperative;
  const auto all = step.launch.all();
  for (std::size_t i = 0; i < all.size(); ++i) {
    tuner::Expression left = specialise(all[i]);
    if (left.constant())
      number_of(fixed_, i) = left.integer({});
    else
      (i < kFirstOfGrid ? block_rules_ : grid_rules_).emplace_back(i, std::move(left));
  }
}

void Launcher::load(const StepLoader& loader) {
  const std::lock_guard lock(loading_);
  if (settled_) return;
  const bool fixed = block_rules_.empty();
  const auto within_limits = [&](const jit::Resources& resources) {
    const auto violation = fixed ? jit::block_violation(device_, fixed_, resources) : std::nullopt;
    if (violation) failure_.fail(tuner::Status::over_limit, tuner::violation_in(spec_, step_, *violation));
    return !violation;
  };
  if (within_limits({})) {
    auto [binary, kernel] = loader.services.build(loader.program.recipe(step_, loader.binding, loader.config),
                                                  device_, loader.context, loader.compiler);
    failure_.note(binary);
    if (binary.ok()) tuner::check_signature(spec_, step_, binary);
    if (binary.ok() && within_limits(kernel->resources)) {
      const jit::Resources& resources = loaded_.emplace(std::move(*kernel)).resources;
      loaded_->function.allow_shared(fixed ? fixed_.shared_bytes
                                           : device_.shared_per_block - resources.shared_bytes);
      if (fixed) resident_blocks_ = jit::blocks_per_sm(device_, fixed_, resources);
    }
  }
  settled_.store(true, std::memory_order_release);
  plain_.store(loaded_ && fixed && fixed_.ordinary() && loaded_->resources.cluster[0] == 0 &&
                   !jit::grid_violation(device_, fixed_),
               std::memory_order_release);
}

Fit Launcher::fit_fully(LaunchSlots slots, jit::Geometry& geometry, tuner::Trial* why) const {
  if (!settled_.load(std::memory_order_acquire)) return Fit::unloaded;
  const auto refuse = [&](const std::optional<std::string>& violation) {
    if (why != nullptr) *why = failure_;
    if (why != nullptr && violation)
      why->fail(tuner::Status::over_limit, tuner::violation_in(spec_, step_, *violation));
    return Fit::no;
  };
  if (!loaded_) return refuse({});
  geometry = fixed_;
  slots[occupancy_slot_] = resident_blocks_;
  if (!block_rules_.empty()) {
    for (const auto& [index, rule] : block_rules_) number_of(geometry, index) = rule.integer(slots);
    if (const auto violation = jit::block_violation(device_, geometry, loaded_->resources))
      return refuse(violation);
    slots[occupancy_slot_] = jit::blocks_per_sm(device_, geometry, loaded_->resources);
  }
  for (const auto& [index, rule] : grid_rules_) number_of(geometry, index) = rule.integer(slots);
  if (geometry.grid[0] == 0 || geometry.grid[1] == 0 || geometry.grid[2] == 0) {
    // A grid such as n // BLOCK comes to 0 for a small n too, and there another configuration may do.
    const auto sizes_end =
        slots.begin() + static_cast<std::ptrdiff_t>(occupancy_slot_ - tuner::Spec::blocks_per_sm);
    if (std::find(slots.begin(), sizes_end, 0) != sizes_end) return Fit::nothing_to_do;
  }
  if (const auto violation = jit::grid_violation(device_, geometry, loaded_->resources))
    return refuse(violation);
  if (!geometry.cooperative) return Fit::launch;
  const Demand demand = demand_of(geometry), refused = too_large_;
  if (demand.blocks_per_sm != refused.blocks_per_sm || demand.blocks < refused.blocks) return Fit::launch;
  // The text is made only on request, since launches that pass over this variant must not allocate.
  if (why == nullptr) return Fit::no;
  return refuse(
      fmt::format("the driver cannot keep a cooperative grid of {} blocks resident at once", demand.blocks));
}

Launcher::Demand Launcher::demand_of(const jit::Geometry& geometry) const {
  return {static_cast<std::int32_t>(geometry.grid[0] * geometry.grid[1] * geometry.grid[2]),
          jit::blocks_per_sm(device_, geometry, loaded_->resources)};
}

}  // namespace autotune::runtime
