#include "runtime/variant.hpp"

namespace autotune::runtime {

using tuner::Expression;
using tuner::Spec;
using tuner::Specialiser;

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

Variant::Variant(const tuner::Binding& binding, const jit::Device& device, Proposal proposal)
    : guarded_(!proposal.unconditional()),
      winner_(proposal.winner),
      makeshift_(proposal.role == Proposal::Role::reference || proposal.role == Proposal::Role::last_resort),
      proposal_(std::move(proposal)) {
  const Spec& spec = binding.spec();
  const Specialiser specialise(binding, proposal_.config);
  for (Expression& condition : conditions_of(binding, proposal_))
    conditions_.emplace_back(std::move(condition));
  if (guarded_ && proposal_.role < Proposal::Role::reference && !proposal_.default_too_inexact)
    lane_ = Lane(binding, *proposal_.guard);

  const bool is_reference = proposal_.role == Proposal::Role::reference;
  const tuner::Steps steps =
      is_reference ? tuner::Steps{&*spec.reference} : binding.possible_steps(proposal_.config);
  if (steps.size() == 1 && spec.is_plain(*steps[0]))
    launcher_.emplace(binding, device, proposal_.config, *steps[0]);
  else
    sequence_ = std::make_unique<Sequence>(binding, device, proposal_.config, steps,
                                           proposal_.role < Proposal::Role::by_default);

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

Fit Variant::fit_sequence(LaunchSlots slots, Room& room, tuner::Trial* why) const {
  return sequence_->fit(slots, room, why);
}

void Variant::load(Services& services, const tuner::Program& program, const tuner::Binding& binding,
                   ContextId context, const Room* room) {
  const StepLoader loader{services, program, binding, proposal_.config, context, proposal_.compiler};
  sequence_ ? sequence_->load(loader, *room) : launcher_->load(loader);
}

}  // namespace autotune::runtime
