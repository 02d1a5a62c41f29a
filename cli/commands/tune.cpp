#include "base/write_file.hpp"
#include "cli/commands/output.hpp"
#include "cli/commands/results.hpp"
#include "tuner/formats/destination.hpp"

namespace autotune::cli {
namespace {

void add_tune_flags(po::options_description& flags) {
  add_spec_flags(flags);
  add_strategy_flag(flags);
  flags.add_options()("budget", word("200|30s"), "stop after this many trials, or this long");
  flags.add_options()("seed", word("N"), "seed of the search (default: 0)");
  add_prior_flag(flags);
  add_aim_flags(flags);
  add_device_flag(flags);
  flags.add_options()("force", "tune again, whatever the cache has");
  add_timeout_flag(flags);
  flags.add_options()("output", word("FILE"), "write the trials too: .json for T4 results, .csv or .html");
  flags.add_options()("trace", word("FILE"), "write a timeline of the run, for Perfetto");
  add_compile_flags(flags);
}

int run_tune(const Invocation& call) {
  const Trace trace = call.has("trace") ? Trace::begin() : Trace();
  const tuner::TuneOptions options = call.tune_options();
  const tuner::OpenDevice gpu = call.gpu();
  const Operand operand = read_operand(call, call.text("operand"));
  const tuner::Program& program = operand.program;
  std::optional<Output> output;
  if (call.has("output"))
    output.emplace(call.text("output"), call.environment, call.inputs(program, call.text("operand")));
  std::vector<fs::path> in_use = call.inputs(program, call.text("operand"));
  if (output) in_use.emplace_back(call.text("output"));
  const fs::path trace_file =
      trace ? tuner::checked_destination(call.text("trace"), "--trace", call.environment, in_use)
            : fs::path();
  tuner::Runs runs;
  // The files must be written even if nobody reads the rest of the output, as after `| head`.
  if (output || trace) call.terminal.outlive_reader();

  auto start = Clock::now();
  tuner::Tuner tuner(gpu, call.warn(), call.stop, trace);
  int status = 0;
  std::vector<tuner::TuneResult> together;
  tune_operand(call, tuner, operand, options, [&](tuner::TuneResult result) {
    const double lap = seconds_since(std::exchange(start, Clock::now()));  // With the start of the driver.
    if (!operand.together()) result.seconds = lap;
    if (!result.failure.empty()) status = 1;
    if (output) runs.push_back(result_json(program, result));
    if (call.has("json"))
      call.terminal.object(result_json(program, result));
    else if (operand.together())
      together.push_back(std::move(result));
    else if (result.failure.empty())
      print_result(call.terminal, program, result);
  });
  if (operand.together() && status == 0 && !call.has("json"))
    print_together(call.terminal, program.spec(), together);
  if (output) output->write(runs);
  if (trace) write_file(trace_file, valid_utf8(trace.json()));
  return status;
}

}  // namespace

const Command kTune{"tune", "SPEC", "find the fastest correct configuration on this GPU, and store it",
                    add_tune_flags, run_tune};

}  // namespace autotune::cli
