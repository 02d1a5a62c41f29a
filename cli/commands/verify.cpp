#include "cli/commands/guards.hpp"
#include "cli/commands/trials.hpp"
#include "tuner/check/sanitizer.hpp"
#include "tuner/fleet/explain.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::cli {
namespace {

void add_verify_flags(po::options_description& flags) {
  add_spec_flags(flags);
  add_alignment_flag(flags);
  add_aim_flags(flags);
  add_device_flag(flags);
  add_timeout_flag(flags);
  add_compile_flags(flags);
}

/// The problems that have a winner on this architecture, or else the spec's own.
std::vector<tuner::Sizes> tuned_problems(const tuner::Program& program, tuner::Tuner& tuner) {
  std::set<tuner::Sizes> problems;
  for (const cache::WinnerRecord& winner : tuner::History(program, tuner.store()).winners())
    if (auto sizes = tuner::parse_sizes(program.spec(), winner.key.problem);
        sizes && winner.key.cc == tuner.device().cc && winner.key.tag == program.tag())
      problems.insert(std::move(*sizes));
  if (problems.empty()) problems.insert(program.spec().default_sizes);
  return {problems.begin(), problems.end()};
}

void report(const Invocation& call, const tuner::Binding& binding, const tuner::Findings& findings,
            const tuner::Explanation& now) {
  const tuner::Spec& spec = binding.spec();
  if (call.has("json")) {
    json::object object{
        {"kernel", spec.name},
        {"device", binding.device().name},
        {"problem", tuner::sizes_json(spec, binding.sizes())},
        {"config", now.choice ? json::value(tuner::config_json(spec, now.choice->config)) : json::value()}};
    add_findings(spec, findings, object);
    return call.terminal.object(object);
  }
  call.terminal.line(heading(spec, binding.sizes(), binding.device()));
  if (now.choice)
    call.terminal.table({{"runs", now.choice->origin == Origin::reference
                                      ? "the reference kernel " + spec.reference.value().kernel
                                      : tuner::config_text(spec, now.choice->config)}});
  print_guards(call.terminal, spec, findings.guards);
}

int run_verify_command(const Invocation& call) {
  auto [program, problems, workload] = read_operand(call, call.text("operand"));
  const tuner::TuneOptions options = call.tune_options();
  tuner::Tuner tuner(call.gpu(), call.warn(), call.stop);
  if (!workload && !call.has("problem")) problems = tuned_problems(program, tuner);
  if (!tuner::find_sanitizer(call.environment) && call.environment.sanitizer.empty())
    call.terminal.note(
        "compute-sanitizer was not found, so races and stray accesses to shared memory go unchecked");

  int status = 0;
  for (const tuner::Sizes& sizes : problems) {
    const tuner::Binding binding(program.spec(), tuner.device(), sizes);
    const tuner::Case at =
        workload ? tuner::case_of(program.spec(), sizes, *workload) : case_of_flags(call, binding);
    const tuner::Findings findings = tuner.verify(
        program, {sizes, call.has("alignment") ? std::optional(at) : std::nullopt, workload}, options);
    tuner.store().require_written();
    const tuner::Explanation now =
        tuner::explain(program, tuner.device(), at, call.environment, call.warn(), call.stop);
    report(call, binding, findings, now);
    if (now.choice || now.work == tuner::Work::none) continue;
    call.terminal.note("no configuration can run here, so a launch would fail");
    status = 1;
  }
  return status;
}

}  // namespace

const Command kVerify{"verify", "SPEC",
                      "check the winners at more sizes and under compute-sanitizer, and time nothing",
                      add_verify_flags, run_verify_command};

}  // namespace autotune::cli
