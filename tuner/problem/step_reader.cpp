#include "tuner/problem/step_reader.hpp"

#include <set>

#include "tuner/problem/argument_reader.hpp"

namespace autotune::tuner {
namespace {

void read_shape(const Entry& entry, const Names& names, Shape& shape) {
  if (!entry) return;
  const std::vector<Entry> extents = entry.items();
  if (extents.empty() || extents.size() > 3)
    entry.refuse("expected one expression, or a list of up to three");
  shape = unit_shape();
  for (std::size_t axis = 0; axis < extents.size(); ++axis) shape[axis] = extents[axis].expression(names);
}

std::vector<std::size_t> locals_behind(const std::vector<std::size_t>& operands, const Spec& spec) {
  std::set<std::size_t> needed(operands.begin(), operands.end());
  std::vector<std::size_t> locals;
  for (std::size_t i = spec.locals.size(); i-- > 0;) {
    if (!needed.contains(spec.arguments.size() + i)) continue;
    locals.insert(locals.begin(), i);
    for (const std::size_t source : spec.locals[i].sources()) needed.insert(source);
  }
  return locals;
}

/// Reads the keys that `[launch]`, a step and `[verify]` share. What they leave out of the launch stays.
void read_launch(const Entry& table, const Spec& spec, const Names& names, Step& step) {
  read_shape(table["block"], names, step.launch.block);
  read_shape(table["grid"], names, step.launch.grid);
  read_shape(table["cluster"], names, step.launch.cluster);
  if (table["shared"]) step.launch.shared = table["shared"].expression(names);
  step.launch.cooperative = table["cooperative"].flag(step.launch.cooperative);
  if (!table["args"]) {
    step.operands = spec.passed_operands();
    return;
  }
  step.origin = table["args"].origin();
  for (const Entry& name : table["args"].items(kMaxNames)) step.operands.push_back(operand_named(name, spec));
  step.locals = locals_behind(step.operands, spec);
}

Step read_step(const Entry& kernel, const Entry& table, const Spec& spec, const Names& names) {
  Step step{.kernel = kernel.string()};
  for (const char* key : {"block", "grid"})
    if (!table[key]) table[key].refuse("this key is missing");
  read_launch(table, spec, names, step);
  if (table["when"]) step.when = table["when"].expression(names);
  step.dependent = table["dependent"].flag(false);
  if (step.dependent && step.launch.cooperative)
    table["dependent"].refuse("a cooperative step cannot be dependent");
  return step;
}

}  // namespace

std::vector<Step> read_steps(const Entry& root, const Spec& spec, const Names& names) {
  if (!root["steps"]) {
    root["launch"].allow_only({"block", "grid", "cluster", "shared", "cooperative", "args"});
    return {read_step(root["kernel"], root["launch"], spec, names)};
  }
  for (const char* key : {"kernel", "launch"})
    if (root[key]) root[key].refuse("this spec has steps, so each of those names its kernel and its launch");
  std::vector<Step> steps;
  for (const Entry& table : root["steps"].items(kMaxSteps)) {
    table.allow_only(
        {"kernel", "args", "when", "dependent", "block", "grid", "cluster", "shared", "cooperative"});
    steps.push_back(read_step(table["kernel"], table, spec, names));
    steps.back().number = steps.size() - 1;
  }
  if (steps.empty()) root["steps"].refuse("expected one step at least");
  return steps;
}

std::optional<Step> read_reference(const Entry& verify, const Spec& spec, const Names& names) {
  if (!verify["reference"] || verify["reference"].string().empty()) {
    for (const char* key : {"block", "grid", "cluster", "shared", "cooperative", "args"})
      if (verify[key])
        verify[key].refuse(
            "this shapes the launch of verify.reference, and there is none; name one, or move this key to "
            "[launch]");
    return std::nullopt;
  }
  Step reference{
      .kernel = verify["reference"].string(), .launch = spec.steps[0].launch, .number = spec.steps.size()};
  reference.launch.cluster = unit_shape();
  read_launch(verify, spec, names, reference);
  return reference;
}

}  // namespace autotune::tuner
