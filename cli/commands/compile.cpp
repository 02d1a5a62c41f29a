#include "cli/commands/kept_files.hpp"
#include "cli/commands/trials.hpp"
#include "jit/cuda/target.hpp"
#include "tuner/measure/gpu.hpp"
#include "tuner/tune/compile_ahead.hpp"

namespace autotune::cli {
namespace {

void add_compile_command_flags(po::options_description& flags) {
  flags.add_options()("arch", words("sm_80,sm_90"), "architectures to compile for (default: that of GPU 0)");
  flags.add_options()("all", "every configuration, not just the default");
  flags.add_options()("config", word("K=V,..."), "the default configuration with these values changed");
  flags.add_options()("keep", word("FOLDER"),
                      "leave there the text and options that the compiler got, and each binary");
  add_spec_flags(flags);
  add_compile_flags(flags);
}

std::vector<jit::Device> devices_to_compile_for(const Invocation& call) {
  std::vector<jit::Device> devices = call.architectures();
  try {
    if (devices.empty()) devices.push_back(tuner::Gpu({call.environment}, call.stop).device());
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("{}. To compile without a GPU, give --arch, such as --arch sm_90", error.what()));
  }
  return devices;
}

void print_compile_report(Terminal& terminal, const tuner::Spec& spec, const tuner::CompileReport& report) {
  const std::string arch = jit::machine_target(report.device, spec.target);
  const tuner::Trial& only = report.variants.front();
  if (report.variants.size() == 1 && only.ok()) {
    // For PTX, only the driver of that GPU can tell.
    const std::string needs =
        only.registers == 0 ? "as PTX"
                            : fmt::format("{} registers, {} bytes of static shared memory, {:.0f}% occupancy",
                                          only.registers, only.shared_bytes, 100 * only.occupancy);
    terminal.line(fmt::format("{}: {} fits: {}", arch, tuner::config_text(spec, only.config), needs));
  } else {
    terminal.line(fmt::format("{}: {} of {} configurations fit", arch,
                              tuner::count_statuses(report.variants)[0], report.variants.size()));
  }
  terminal.table(failure_rows(spec, report.variants));
}

int run_compile(const Invocation& call) {
  if (call.has("all") && call.has("config")) fail_input("give --all or --config, not both");
  const tuner::TuneOptions options = call.tune_options();
  tuner::ConfigsToCompile wanted{
      call.has("all"), tuner::parse_settings(call.has("config") ? call.text("config") : "", "--config")};
  const tuner::Program program(call.spec());
  const tuner::Spec& spec = program.spec();
  const std::vector<tuner::Sizes> problems = call.problems(spec);
  if (problems.size() > 1) fail_input("compile takes one --problem");
  if (call.has("keep")) wanted.watch = std::bind_front(&KeptFiles::keep, KeptFiles(call, program));

  std::size_t compiled = 0, cached = 0;
  json::array variants;
  int status = 0;
  cache::Store store(call.environment, call.warn());
  for (const tuner::CompileReport& report :
       tuner::compile_ahead(program, problems[0], devices_to_compile_for(call), wanted, store,
                            call.environment, options, call.warn(), call.stop)) {
    compiled += report.compiled;
    cached += report.cached;
    if (!call.has("json")) print_compile_report(call.terminal, spec, report);
    for (const tuner::Trial& trial : report.variants) {
      json::object variant = trial_json(spec, trial);
      for (const char* unmeasured : {"time_ms", "launches", "at_seconds"}) variant.erase(unmeasured);
      variant["arch"] = jit::machine_target(report.device, spec.target);
      if (call.has("json")) variants.push_back(std::move(variant));
    }
    if (tuner::count_statuses(report.variants)[0] > 0) continue;
    call.terminal.note(tuner::explain_failure(spec, report.variants, report.device, report.toolkit));
    status = 1;
  }
  if (call.has("json"))
    call.terminal.object({{"kernel", spec.name},
                          {"compiled", compiled},
                          {"cached", cached},
                          {"variants", std::move(variants)}});
  else
    call.terminal.line(fmt::format("Binaries: {} compiled, {} from the cache.", compiled, cached));
  return status;
}

}  // namespace

const Command kCompile{"compile", "SPEC",
                       "compile into the cache and show what fits; with --arch it needs no GPU",
                       add_compile_command_flags, run_compile};

}  // namespace autotune::cli
