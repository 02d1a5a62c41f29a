#include "tuner/measure/candidate.hpp"

namespace autotune::tuner {
namespace {

std::vector<DraftedLocal> draft_locals(const Binding& binding, const Candidate& candidate) {
  const Spec& spec = binding.spec();
  std::set<std::size_t> needed;
  for (const Candidate::Built& built : candidate.steps)
    needed.insert(built.step->locals.begin(), built.step->locals.end());
  return mapped(needed, [&](std::size_t index) {
    const Local& local = spec.locals[index];
    return DraftedLocal{local.name, spec.arguments.size() + index, local.making,
                        local.encode(binding.slots(candidate.config), local.draft_bytes)};
  });
}

}  // namespace

std::vector<jit::Geometry> Candidate::assess(const Binding& binding, Trial& trial) const {
  trial.config = config;
  trial.compile_ms = 0;
  if (steps.empty()) trial.fail(Status::over_limit, kNoStep);
  for (const Built& built : steps) trial.note(*built.binary);
  std::vector<jit::Geometry> geometries;
  std::optional<double> occupancy;
  for (const auto& [step, binary] : steps) {
    geometries.push_back(trial.apply_limits(binding, *step, binary->resources));
    geometries.back().dependent =
        occupancy && step->dependent && binding.device().cc >= jit::kFirstWithDependentLaunch;
    occupancy = occupancy.value_or(trial.occupancy);
  }
  trial.occupancy = occupancy.value_or(0);
  return geometries;
}

std::vector<Builder::Ticket> CandidateBuilder::build(const Binding& binding, const Config& config,
                                                     const Steps& steps,
                                                     std::function<void(Candidate)> done) const {
  program.check_together(steps);
  const auto candidate = std::make_shared<Candidate>(Candidate{config});
  const auto finish = std::make_shared<std::function<void(Candidate)>>(std::move(done));
  std::vector<Builder::Ticket> tickets;
  for (const Step* step : steps) {
    const auto take = [&spec = program.spec(), candidate, finish,
                       index = tickets.size()](SharedBinary binary) {
      if (binary->ok()) check_signature(spec, *candidate->steps[index].step, *binary);
      candidate->steps[index].binary = std::move(binary);
      if (std::ranges::count(candidate->steps, nullptr, &Candidate::Built::binary) == 0)
        (*finish)(std::move(*candidate));
    };
    candidate->steps.push_back({step});
    tickets.push_back(builder.build(program.recipe(*step, binding, config), take));
  }
  return tickets;
}

Candidate CandidateBuilder::build_now(const Binding& binding, const Config& config,
                                      const Steps& steps) const {
  program.check_together(steps);
  Candidate candidate{config};
  const std::vector<jit::Recipe> recipes =
      mapped(steps, [&](const Step* step) { return program.recipe(*step, binding, config); });
  // The later ones compile meanwhile.
  for (std::size_t i = 1; i < recipes.size(); ++i) builder.build(recipes[i], [](const SharedBinary&) {});
  for (std::size_t i = 0; i < recipes.size(); ++i) {
    const SharedBinary& binary =
        candidate.steps.emplace_back(Candidate::Built{steps[i], builder.build_now(recipes[i])}).binary;
    if (binary->ok()) check_signature(program.spec(), *steps[i], *binary);
  }
  return candidate;
}

std::optional<Plan> make_plan(Gpu& gpu, const Binding& binding, Candidate candidate, Trial& trial) {
  for (auto& [step, binary] : candidate.steps) {
    if (!binary->ok() || binary->resources.registers != 0) continue;
    jit::Binary inspected = *binary;
    inspected.resources = gpu.inspect({binary->image, binary->entry});
    binary = std::make_shared<jit::Binary>(std::move(inspected));
  }
  const std::vector<jit::Geometry> geometries = candidate.assess(binding, trial);
  if (!trial.ok()) return std::nullopt;
  Plan plan{{}, computed_arguments(binding, candidate.config), draft_locals(binding, candidate)};
  for (const auto& [step, binary] : candidate.steps)
    plan.launches.push_back(
        {binary->image, binary->entry, binary->symbols, geometries[plan.launches.size()], step->operands});
  return plan;
}

std::string fingerprint(const Binding& binding, const Candidate& candidate) {
  cache::KeyBuilder key("launch");
  for (const auto& [step, binary] : candidate.steps) {
    if (!binary->ok() || binary->resources.registers == 0) return {};
    const jit::Geometry shape = binding.fit(*step, candidate.config, binary->resources).geometry;
    key.add("step", static_cast<std::int64_t>(step->number))
        .add("code", binary->code)
        .add("shared", shape.shared_bytes);
    for (const jit::Extent& extent : {shape.grid, shape.block, shape.cluster})
      for (const std::int64_t length : extent) key.add("extent", length);
  }
  for (const Computed& value : computed_arguments(binding, candidate.config))
    key.add("argument", value.bytes);
  for (const DraftedLocal& local : draft_locals(binding, candidate)) key.add("local", local.draft);
  return key.finish();
}

}  // namespace autotune::tuner
