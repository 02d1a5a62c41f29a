#include "tuner/tune/compile_ahead.hpp"

#include "jit/cuda/target.hpp"
#include "tuner/measure/candidate.hpp"

namespace autotune::tuner {
namespace {

std::vector<Config> configs_to_compile(const Binding& binding, const ConfigsToCompile& wanted) {
  const Spec& spec = binding.spec();
  const Space space(binding);
  Config config = space.config(space.default_point());
  if (!wanted.all) {
    std::vector<Config> configs{choose_config(binding, std::move(config), wanted.settings)};
    for (const Config& other : wanted.further)
      if (space.find(other) && !contains(configs, other)) configs.push_back(other);
    return configs;
  }
  constexpr std::uint64_t kMaxVariants = 200'000;
  if (!space.size() || *space.size() > kMaxVariants)
    fail_input("{}: the space has more than {} configurations, too many to compile them all", spec.origin,
               kMaxVariants);
  std::vector<Config> configs;
  for (std::uint64_t i = 0; i < *space.size(); ++i) configs.push_back(space.config(space.at(i)));
  return configs;
}

CompileReport compile_for_device(const Program& program, const Binding& binding,
                                 const std::vector<Config>& configs, const ConfigsToCompile& wanted,
                                 cache::Transaction& transaction, Builder& builder,
                                 const TuneOptions& options, const std::stop_token& stop) {
  CompileReport report{binding.device(), builder.pool().toolkit()};
  std::size_t out = 0;
  const auto wait_until = [&](std::size_t most) {
    while (out > most) {
      builder.loop().run_one(stop);
      options.progress({report.variants.size() - out, configs.size()});
    }
  };
  const auto compile_of = [&](const Step& step, const Config& config) {
    const jit::Recipe recipe = program.recipe(step, binding, config);
    return VariantCompile{config, recipe, builder.pool().toolkit(), builder.key(recipe)};
  };
  report.variants.reserve(configs.size());  // The callbacks hold references.
  for (const Config& config : configs) {
    Trial& trial = report.variants.emplace_back(Trial{{}, config});
    const Steps running = binding.steps(config);
    trial.apply_limits(binding, running);
    if (!trial.ok()) continue;
    // A launch at other sizes may need the other steps, but only these decide whether it fits here.
    const Steps possible = binding.possible_steps(config);
    for (const Step* step : wanted.watch ? possible : Steps())
      wanted.watch(compile_of(*step, config), nullptr);
    ++out;
    CandidateBuilder{program, builder}.build(binding, config, possible, [&, running](Candidate built) {
      --out;
      for (const auto& [step, binary] : built.steps) {
        if (wanted.watch) wanted.watch(compile_of(*step, config), binary.get());
        if (binary->ok()) transaction.commit();
      }
      std::erase_if(built.steps, [&](const Candidate::Built& one) { return !contains(running, one.step); });
      built.assess(binding, trial);
    });
    wait_until(2 * std::max(builder.width(), 2 * jit::kLargestBatch));
  }
  wait_until(0);
  report.compiled = builder.compiled();
  report.cached = builder.cached();
  return report;
}

}  // namespace

std::vector<CompileReport> compile_ahead(const Program& program, const Sizes& sizes,
                                         const std::vector<jit::Device>& devices,
                                         const ConfigsToCompile& wanted, cache::Store& store,
                                         const Environment& environment, const TuneOptions& options,
                                         const Warn& warn, const std::stop_token& stop) {
  const Spec& spec = program.spec();
  std::vector<CompileReport> reports;
  // Nothing is stored until a binary has shown that the spec's arguments match the kernel.
  cache::Transaction transaction(store);
  for (const jit::Device& device : devices) {
    const Binding binding(spec, device, sizes);
    if (!device.suffix.empty() && device.suffix != jit::target_suffix(spec.target, device.cc))
      warn(fmt::format(
          R"({0}: tuning and launches will not use binaries for {1} until the spec has target = "{1}")",
          spec.origin, device.name));
    const std::vector<Config> configs = configs_to_compile(binding, wanted);
    CompileOptions compile = options.compile;
    compile.thrifty = true;
    compile.batches = !wanted.watch;  // Whoever watches wants each binary to be that of its own text.
    Builder builder(store, environment, device, compile, stop);
    try {
      reports.push_back(
          compile_for_device(program, binding, configs, wanted, transaction, builder, options, stop));
    } catch (const Error& error) {
      throw_naming(spec, error);
    }
  }

  transaction.commit();
  return reports;
}

}  // namespace autotune::tuner
