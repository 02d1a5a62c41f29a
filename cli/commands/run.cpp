#include "cli/commands/results.hpp"
#include "cli/commands/trials.hpp"
#include "tuner/fleet/explain.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/search/space.hpp"

namespace autotune::cli {
namespace {

void add_run_flags(po::options_description& flags) {
  flags.add_options()(
      "config", word("BLOCK=256,..."),
      "the configuration, where a parameter left out has its default (default: what a launch would run)");
  flags.add_options()("launches", word("N"), "how often to launch it (default: 1)");
  add_spec_flags(flags);
  add_aim_flags(flags);
  add_device_flag(flags);
  flags.add_options()("timeout", word("TIME"), "deadline of one launch (default: none)");
  add_compile_flags(flags);
}

tuner::Config config_to_run(const Invocation& call, const Operand& operand, const tuner::Binding& binding) {
  const tuner::Spec& spec = binding.spec();
  const tuner::Case at = operand.workload ? tuner::case_of(spec, binding.sizes(), *operand.workload)
                                          : tuner::described_case(binding);
  if (call.has("config")) {
    const tuner::Binding bound = tuner::bind_case(spec, binding.device(), at);
    const tuner::Space space(bound);
    return tuner::choose_config(bound, space.config(space.default_point()),
                                tuner::parse_settings(call.text("config"), "--config"));
  }
  const auto choice =
      tuner::explain(operand.program, binding.device(), at, call.environment, call.warn(), call.stop).choice;
  if (!choice || choice->role == tuner::Proposal::Role::reference)
    throw Error(Error::Kind::no_configuration,
                "no configuration is known to be right here; `autotune explain` says why, and --config names "
                "one to run");
  return choice->config;
}

int run_configuration(const Invocation& call) {
  const auto launches = static_cast<int>(call.number("launches", 1, 1, 1'000'000));
  const tuner::TuneOptions options = call.tune_options();
  const Operand operand = read_operand(call, call.text("operand"));
  const tuner::Spec& spec = operand.program.spec();
  tuner::Tuner tuner(call.gpu(), call.warn(), call.stop);
  int status = 0;
  for (const tuner::Sizes& sizes : operand.problems) {
    const tuner::Binding binding(spec, tuner.device(), sizes);
    if (tuner::work_of(binding) == tuner::Work::none)
      fail_input("{}: there is nothing to launch at {}", spec.origin, tuner::sizes_text(spec, sizes));
    const tuner::Trial trial = tuner.launch(
        {operand.program, sizes, config_to_run(call, operand, binding), operand.workload}, launches, options);
    if (call.has("json")) {
      json::object object{{"kernel", spec.name},
                          {"device", tuner.device().name},
                          {"problem", tuner::sizes_json(spec, sizes)}};
      for (const auto& member : trial_json(spec, trial)) object[member.key()] = member.value();
      call.terminal.object(object);
    } else if (trial.ok()) {
      call.terminal.line(heading(spec, sizes, tuner.device()));
      call.terminal.line(fmt::format("  launched {} {}", tuner::config_text(spec, trial.config),
                                     launches == 1 ? "once" : counted(launches, "time")));
    }
    if (trial.ok()) continue;
    call.terminal.note(fmt::format("{}: {}: {}", tuner::config_text(spec, trial.config),
                                   tuner::name_of(trial.status), trial.reason));
    status = 1;
  }
  return status;
}

}  // namespace

const Command kRun{"run", "SPEC", "launch one configuration, for a profiler or compute-sanitizer to wrap",
                   add_run_flags, run_configuration};

}  // namespace autotune::cli
