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
    values[spec_->alignment_slot(i)] = alignments_.empty() ? kFullAlignment : alignments_[i];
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

Binding::Fit Binding::fit(const LaunchRules& rules, const Config& config,
                          const jit::Resources& resources) const {
  std::vector<Value> values = slots(config);
  Fit fit;
  jit::Geometry& geometry = fit.geometry;
  geometry.block = extent_of(rules.block, values);
  geometry.cluster = extent_of(rules.cluster, values);
  geometry.shared_bytes = rules.shared.integer(values);
  geometry.cooperative = rules.cooperative;
  fit.violation = jit::block_violation(device_, geometry, resources);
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

Work Binding::work(const Config& config) const {
  if (!contains(sizes_, 0)) return Work::some;
  const jit::Extent grid = extent_of(spec_->step.launch.grid, slots(config));
  if (contains(grid, 0)) return Work::none;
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

}  // namespace autotune::tuner
