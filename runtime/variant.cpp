#include "runtime/variant.hpp"

namespace autotune::runtime {

using tuner::Expression;
using tuner::Spec;

namespace {

/// What the sizes and alignments of a launch must meet for `config` to be valid.
std::vector<Expression> validity_of(const tuner::Binding& binding, const tuner::Config& config) {
  const Spec& spec = binding.spec();
  std::vector<Expression> conditions;
  // A list of values that follows the device or the sizes is a constraint too.
  for (std::size_t i = 0; i < spec.parameters.size(); ++i)
    if (const Expression& values = spec.parameters[i].values; !values.slots().empty()) {
      const bool list = values.evaluate(binding.slots()).is_list();
      conditions.emplace_back(list ? "value in values" : "value == values", spec.origin,
                              tuner::Names{{"value", Expression::slot(i)}, {"values", values}});
    }
  conditions.insert(conditions.end(), spec.constraints.begin(), spec.constraints.end());
  const Specialiser specialise(binding, config);
  std::vector<Expression> left;
  for (const Expression& condition : conditions) {
    Expression rest = specialise(condition);
    const auto constant = rest.constant();
    if (constant && !constant->truth()) return {std::move(rest)};
    if (!constant) left.push_back(std::move(rest));
  }
  return left;
}

Expression not_all(const std::vector<Expression>& conditions, const std::string& origin) {
  tuner::Names names;
  std::string text = "False";
  for (const Expression& condition : conditions) {
    const std::string name = fmt::format("c{}", names.size());
    names.emplace(name, condition);
    text += " or not " + name;
  }
  return {text, origin, names};
}

std::vector<Expression> conditions_of(const tuner::Binding& binding, const Proposal& proposal) {
  if (proposal.role == Proposal::Role::reference) return {};
  const Spec& spec = binding.spec();
  const Specialiser specialise(binding, proposal.config);
  std::vector<Expression> conditions;
  for (std::size_t i = 0; proposal.only_at && i < proposal.only_at->size(); ++i)
    conditions.push_back(specialise({fmt::format("size == {}", (*proposal.only_at)[i]), spec.origin,
                                     tuner::Names{{"size", Expression::slot(spec.size_slot(i))}}}));
  std::ranges::move(validity_of(binding, proposal.config), std::back_inserter(conditions));
  if (proposal.baseline && proposal.baseline != proposal.config)
    std::ranges::move(validity_of(binding, *proposal.baseline), std::back_inserter(conditions));
  for (const tuner::Config& rival : proposal.rivals)
    if (Expression invalid = not_all(validity_of(binding, rival), spec.origin); !invalid.constant())
      conditions.push_back(std::move(invalid));
  return conditions;
}

}  // namespace

std::int64_t& Variant::number_of(jit::Geometry& geometry, std::size_t index) {
  if (index >= kFirstOfGrid) return geometry.grid[index - kFirstOfGrid];
  return index < 3 ? geometry.block[index] : index < 6 ? geometry.cluster[index - 3] : geometry.shared_bytes;
}

Variant::Variant(const tuner::Binding& binding, Proposal proposal)
    : guarded_(!proposal.unconditional()),
      winner_(proposal.winner),
      makeshift_(proposal.role == Proposal::Role::reference || proposal.role == Proposal::Role::last_resort),
      occupancy_slot_(binding.sizes().size() + Spec::blocks_per_sm),
      proposal_(std::move(proposal)) {
  const Spec& spec = binding.spec();
  const Specialiser specialise(binding, proposal_.config);
  for (Expression& condition : conditions_of(binding, proposal_))
    conditions_.emplace_back(std::move(condition));
  if (guarded_ && proposal_.role < Proposal::Role::reference) lane_ = Lane(binding, *proposal_.guard);

  const tuner::LaunchRules& rules = proposal_.step(spec).launch;
  fixed_.cooperative = rules.cooperative;
  const auto all = rules.all();
  for (std::size_t i = 0; i < all.size(); ++i) {
    Expression left = specialise(all[i]);
    if (left.constant())
      number_of(fixed_, i) = left.integer({});
    else
      (i < kFirstOfGrid ? block_rules_ : grid_rules_).emplace_back(i, std::move(left));
  }

  for (std::size_t i = 0; i < spec.arguments.size(); ++i)
    if (spec.is_computed(spec.arguments[i])) {
      const tuner::Field& field = spec.arguments[i].fields[0];
      computed_.push_back({i, field.type.scalar, tuner::Formula(specialise(field.value))});
    }
  computes_ = !computed_.empty();
}

void Variant::compute(Call& call, LaunchSlots slots) const {
  for (const auto& [index, type, value] : computed_) {
    const std::int64_t number = value.integer(slots);
    const auto bits = tuner::encode(type, number);
    if (!bits)
      value.expression().refuse(fmt::format("{} is no value of {}", number, tuner::Type{type}.name()));
    call.words[index] = *bits;
    call.pointers[index] = &call.words[index];
  }
}

void Variant::load(Services& services, const tuner::Program& program, const jit::Device& device,
                   tuner::Sizes sizes, ContextId context) {
  const std::lock_guard lock(loading_);
  if (settled()) return;
  device_ = &device;
  failure_.config = proposal_.config;
  const auto within_limits = [&](const jit::Resources& resources) {
    const auto violation =
        block_rules_.empty() ? jit::block_violation(*device_, fixed_, resources) : std::nullopt;
    if (violation) failure_.fail(tuner::Status::over_limit, *violation);
    return !violation;
  };
  if (within_limits({})) {
    const jit::Recipe recipe = proposal_.recipe(program, {program.spec(), device, std::move(sizes)});
    auto [binary, kernel] = services.build(recipe, device, context, proposal_.compiler);
    failure_.note(binary);
    if (binary.ok()) {
      tuner::check_signature(program.spec(), proposal_.step(program.spec()), binary);
      Loaded& loaded = *kernel;
      if (within_limits(loaded.resources)) {
        const bool fixed = block_rules_.empty();
        loaded.function.allow_shared(fixed ? fixed_.shared_bytes
                                           : device_->shared_per_block - loaded.resources.shared_bytes);
        if (fixed) resident_blocks_ = jit::blocks_per_sm(*device_, fixed_, loaded.resources);
        loaded_ = std::move(loaded);
        plain_ = fixed && fixed_.ordinary() && loaded_->resources.cluster[0] == 0 &&
                 !jit::grid_violation(device, fixed_);
      }
    }
  }
  settled_.store(true, std::memory_order_release);
}

Variant::Fit Variant::fit_fully(LaunchSlots slots, jit::Geometry& geometry, tuner::Trial* why) const {
  const auto refuse = [&](const std::optional<std::string>& violation) {
    if (why != nullptr) *why = failure_;
    if (why != nullptr && violation) why->fail(tuner::Status::over_limit, *violation);
    return Fit::no;
  };
  if (!loaded_) return refuse({});
  if (!block_rules_.empty()) {
    for (const auto& [index, rule] : block_rules_) number_of(geometry, index) = rule.integer(slots);
    if (const auto violation = jit::block_violation(*device_, geometry, loaded_->resources))
      return refuse(violation);
    slots[occupancy_slot_] = jit::blocks_per_sm(*device_, geometry, loaded_->resources);
  }
  for (const auto& [index, rule] : grid_rules_) number_of(geometry, index) = rule.integer(slots);
  if (geometry.grid[0] == 0 || geometry.grid[1] == 0 || geometry.grid[2] == 0) {
    // A grid such as n // BLOCK comes to 0 for a small n too, and there another configuration may do.
    const auto sizes_end = slots.begin() + static_cast<std::ptrdiff_t>(occupancy_slot_ - Spec::blocks_per_sm);
    if (std::find(slots.begin(), sizes_end, 0) != sizes_end) return Fit::nothing_to_do;
  }
  if (const auto violation = jit::grid_violation(*device_, geometry, loaded_->resources))
    return refuse(violation);
  if (!geometry.cooperative) return Fit::launch;
  const Demand demand = demand_of(slots, geometry), refused = too_large_;
  if (demand.blocks_per_sm != refused.blocks_per_sm || demand.blocks < refused.blocks) return Fit::launch;
  // The text is made only on request, since launches that pass over this variant must not allocate.
  if (why == nullptr) return Fit::no;
  return refuse(
      fmt::format("the driver cannot keep a cooperative grid of {} blocks resident at once", demand.blocks));
}

Variant::Demand Variant::demand_of(LaunchSlots slots, const jit::Geometry& geometry) const {
  return {static_cast<std::int32_t>(geometry.grid[0] * geometry.grid[1] * geometry.grid[2]),
          static_cast<std::int32_t>(slots[occupancy_slot_])};
}

}  // namespace autotune::runtime
