#include "tuner/problem/binding.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace autotune::tuner {
namespace {

constexpr std::int64_t kMaxArrayBytes = std::int64_t{1} << 40;

jit::Extent extent_of(const Shape& shape, std::span<const Value> slots) {
  return {shape[0].integer(slots), shape[1].integer(slots), shape[2].integer(slots)};
}

}  // namespace

Binding::Binding(const Spec& spec, jit::Device device, Sizes sizes, std::vector<std::int64_t> alignments)
    : spec_(&spec),
      device_(std::move(device)),
      sizes_(std::move(sizes)),
      alignments_(std::move(alignments)) {}

std::vector<Value> Binding::slots(const Config& config) const {
  std::vector<Value> values = config;
  values.resize(spec_->slot_count());
  for (std::size_t i = 0; i < sizes_.size(); ++i) values[spec_->size_slot(i)] = sizes_[i];
  values[spec_->slot(Spec::sm_count)] = device_.sm_count;
  values[spec_->slot(Spec::cc)] = device_.cc;
  values[spec_->slot(Spec::max_shared)] = device_.shared_per_block;
  values[spec_->slot(Spec::blocks_per_sm)] = 1;
  for (std::size_t i = 0; i < spec_->arguments.size(); ++i)
    values[spec_->alignment_slot(i)] = !alignments_.empty()              ? alignments_[i]
                                       : spec_->arguments[i].is_absent() ? kAbsentAlignment
                                                                         : kFullAlignment;
  return values;
}

const Expression* Binding::broken_constraint(const Config& config) const {
  const std::vector<Value> values = slots(config);
  Effort effort;
  for (const Expression& constraint : spec_->constraints)
    if (!constraint.evaluate(values, effort).truth()) return &constraint;
  return nullptr;
}

bool Binding::allows(const Config& config) const {
  const std::vector<Value> known = slots();
  for (std::size_t i = 0; i < config.size(); ++i) {
    const Value values = spec_->parameters[i].values.evaluate(known);
    const auto is_it = [&](const Value& value) { return same_value(value, config[i]); };
    if (values.is_list() ? std::ranges::none_of(values.list(), is_it) : !is_it(values)) return false;
  }
  return broken_constraint(config) == nullptr;
}

Steps Binding::steps(const Config& config) const {
  const std::vector<Value> values = slots(config);
  Steps running;
  for (const Step& step : spec_->steps)
    if (step.when.evaluate(values).truth() &&
        !(contains(sizes_, 0) && contains(extent_of(step.launch.grid, values), 0)))
      running.push_back(&step);
  return running;
}

Steps Binding::possible_steps(const Config& config, bool at_these_sizes) const {
  const Specialiser specialise(*this, config, at_these_sizes);
  Steps possible;
  for (const Step& step : spec_->steps)
    if (specialise(step.when).constant().value_or(true).truth()) possible.push_back(&step);
  return possible;
}

std::optional<std::string> Binding::local_violation(const Step& step, const Config& config) const {
  if (step.locals.empty()) return std::nullopt;
  const std::vector<Value> values = slots(config);
  for (const std::size_t index : step.locals) {
    const Local& local = spec_->locals[index];
    if (const auto why = violation_of(local.making, device_, local.encode(values, local.draft_bytes).data()))
      return local.describe(*why);
  }
  return std::nullopt;
}

std::uint64_t Binding::workspace_bytes(const Config& config) const {
  Steps all = possible_steps(config, true);
  if (spec_->reference) all.push_back(&*spec_->reference);
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < spec_->locals.size(); ++i) {
    const Local& local = spec_->locals[i];
    const auto* workspace = std::get_if<WorkspaceLocal>(&local.making);
    if (workspace == nullptr ||
        std::ranges::none_of(all, [&](const Step* step) { return contains(step->locals, i); }))
      continue;
    if (const std::string draft = local.encode(slots(config), local.draft_bytes);
        !violation_of(local.making, device_, draft.data()))
      bytes += workspace->padded_bytes(draft.data());
  }
  return bytes;
}

Binding::Fit Binding::fit(const Step& step, const Config& config, const jit::Resources& resources) const {
  const LaunchRules& rules = step.launch;
  std::vector<Value> values = slots(config);
  Fit fit;
  jit::Geometry& geometry = fit.geometry;
  geometry.block = extent_of(rules.block, values);
  geometry.cluster = extent_of(rules.cluster, values);
  geometry.shared_bytes = rules.shared.integer(values);
  geometry.cooperative = rules.cooperative;
  fit.violation = local_violation(step, config);
  if (!fit.violation) fit.violation = jit::block_violation(device_, geometry, resources);
  if (fit.violation) return fit;

  const int resident = jit::blocks_per_sm(device_, geometry, resources);
  fit.occupancy = static_cast<double>(resident * geometry.threads()) / device_.threads_per_sm;
  values[spec_->slot(Spec::blocks_per_sm)] = resident;
  geometry.grid = extent_of(rules.grid, values);
  const auto reads_occupancy = [&](const Expression& extent) {
    return contains(extent.slots(), spec_->slot(Spec::blocks_per_sm));
  };
  const bool provisional = resources.registers == 0 && std::ranges::any_of(rules.grid, reads_occupancy);
  if (!provisional) fit.violation = jit::grid_violation(device_, geometry, resources);
  return fit;
}

std::vector<std::uint64_t> Binding::extents(const Argument& argument, Effort& effort) const {
  std::vector<Expression> factors;
  for (const Axis& axis : argument.array->axes) factors.insert(factors.end(), {axis.extent, axis.stride});
  if (argument.array->pointers) factors.push_back(*argument.array->pointers);
  for (const Expression& factor : factors)
    if (const std::int64_t number = factor.to_integer(factor.evaluate(slots(), effort)); number < 0)
      factor.refuse(fmt::format("for '{}' this comes to {}, and cannot be negative", argument.name, number));

  std::vector<std::uint64_t> extents;
  std::int64_t room = kMaxArrayBytes / argument.array->type.bytes();
  for (const Expression& expression : argument.array->extents) {
    const std::int64_t extent = expression.to_integer(expression.evaluate(slots(), effort));
    if (extent < 0) expression.refuse(fmt::format("the size of '{}' comes to {}", argument.name, extent));
    if (extent > room)
      expression.refuse(fmt::format("'{}' comes to {} elements, over the limit of 1 TiB for an argument",
                                    argument.name, extent));
    room /= std::max<std::int64_t>(extent, 1);
    extents.push_back(static_cast<std::uint64_t>(extent));
  }
  return extents;
}

std::int64_t Binding::elements(const Argument& argument) const {
  Effort effort;
  return elements(argument, effort);
}

std::int64_t Binding::elements(const Argument& argument, Effort& effort) const {
  std::int64_t count = 1;
  for (const std::uint64_t extent : extents(argument, effort)) count *= static_cast<std::int64_t>(extent);
  return count;
}

std::int64_t Binding::gaps(const Argument& argument) const {
  if (argument.array->axes.empty()) return 0;
  double reached = 1;
  for (const Axis& axis : argument.array->axes) reached *= axis.extent.real(slots());
  return elements(argument) - static_cast<std::int64_t>(std::min(reached, 0x1p62));
}

Work Binding::work(const Config& config) const {
  if (!contains(sizes_, 0)) return Work::some;
  const auto is_wanted = [&](const Step& step) { return step.when.evaluate(slots(config)).truth(); };
  if (steps(config).empty() && std::ranges::any_of(spec_->steps, is_wanted)) return Work::none;
  Effort effort;
  const auto all_empty = [&](bool outputs) {
    std::size_t seen = 0;
    for (const Argument& argument : spec_->arguments) {
      if (!argument.array || argument.access() == Access::scratch || argument.written() != outputs) continue;
      if (elements(argument, effort) > 0) return false;
      ++seen;
    }
    return seen > 0;
  };
  return all_empty(true) ? Work::none : all_empty(false) ? Work::no_inputs : Work::some;
}

Specialiser::Specialiser(const Binding& binding, const Config& config, bool with_sizes)
    : shift_(binding.spec().parameters.size()) {
  const Spec& spec = binding.spec();
  const std::vector<Value> slots = binding.slots(config);
  known_.assign(slots.begin(), slots.end());
  for (std::size_t i = 0; i < spec.size_names.size() && !with_sizes; ++i) known_[spec.size_slot(i)].reset();
  known_[spec.slot(Spec::blocks_per_sm)].reset();
  known_.resize(spec.alignment_slot(0));
}

}  // namespace autotune::tuner
