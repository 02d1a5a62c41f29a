#include "base/text.hpp"
#include "base/write_file.hpp"
#include "cli/commands/guards.hpp"
#include "cli/commands/output.hpp"
#include "cli/commands/trials.hpp"
#include "tuner/formats/destination.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::cli {
namespace {

/// Turns a time into a throughput.
struct Rate {
  const char* key;
  const char* unit;
  double at_one_ms;
};

/// One for each of `bytes` and `flops` that the spec states.
std::vector<Rate> rates_of(const tuner::Spec& spec, const jit::Device& device, const tuner::Sizes& sizes) {
  const std::vector<tuner::Value> slots = tuner::Binding(spec, device, sizes).slots();
  const auto amount = [&](const tuner::Expression& expression) {
    const double number = expression.real(slots);
    if (number < 0) expression.refuse(fmt::format("it comes to {}, and cannot be negative", number));
    return number;
  };
  std::vector<Rate> rates;
  if (spec.bytes) rates.push_back({"gb_per_s", "GB/s", amount(*spec.bytes) / 1e6});
  if (spec.flops) rates.push_back({"tflop_per_s", "TFLOP/s", amount(*spec.flops) / 1e9});
  return rates;
}

/// To four digits; empty for a trial that has no time.
std::optional<double> throughput(const Rate& rate, const tuner::Trial& trial) {
  if (!trial.time_ms || *trial.time_ms <= 0) return std::nullopt;
  return tuner::rounded(rate.at_one_ms / *trial.time_ms, 4);
}

json::object result_json(const tuner::Program& program, const tuner::TuneResult& result,
                         const std::vector<Rate>& rates) {
  const tuner::Spec& spec = program.spec();
  const auto optional_trial = [&](const std::optional<tuner::Trial>& trial) {
    if (!trial) return json::value();
    json::object object = trial_json(spec, *trial);
    for (const Rate& rate : rates) object[rate.key] = tuner::number_or_null(throughput(rate, *trial));
    return json::value(std::move(object));
  };
  json::array trials;
  for (const tuner::Trial& trial : result.trials) trials.push_back(trial_json(spec, trial));
  json::object object{{"kernel", spec.name},
                      {"digest", program.identity()},
                      {"device", result.device.name},
                      {"cc", result.device.cc},
                      {"sm_count", result.device.sm_count},
                      {"driver", result.device.driver},
                      {"problem", tuner::sizes_json(spec, result.sizes)},
                      {"cached", result.cached},
                      {"best", optional_trial(result.best)},
                      {"default", optional_trial(result.baseline)},
                      {"tag", program.tag()},
                      {"reference", result.reference},
                      {"checked", result.checked && result.best},
                      {"unwritten", tuner::number_or_null(result.unwritten)},
                      {"under_load", result.under_load},
                      {"throttled", result.throttled},
                      {"compiled", result.compiled},
                      {"resumed", result.resumed},
                      {"priors", result.priors},
                      {"seconds", std::round(result.seconds * 1e3) / 1e3}};
  add_findings(spec, result, object);
  object["trials"] = std::move(trials);
  return object;
}

void print_result(Terminal& terminal, const tuner::Spec& spec, const tuner::TuneResult& result,
                  const std::vector<Rate>& rates) {
  terminal.line(heading(spec, result.sizes, result.device));
  if (!result.best) return terminal.line("  The problem is empty, so there is nothing to tune.");
  const auto timed = [&](const char* label, const tuner::Trial& trial) {
    std::string time = trial.time_ms ? time_text(*trial.time_ms) : std::string(tuner::name_of(trial.status));
    for (const Rate& rate : rates)
      if (const auto figure = throughput(rate, trial)) time += fmt::format(", {:g} {}", *figure, rate.unit);
    return Row{label, time, tuner::config_text(spec, trial.config)};
  };
  std::vector<Row> rows{timed(result.checked ? "winner" : "fastest", *result.best),
                        timed("default", *result.baseline)};
  if (result.baseline->time_ms)
    rows.push_back({"speed-up", fmt::format("{:.2f}x", *result.baseline->time_ms / *result.best->time_ms)});
  rows.push_back({"ok", std::to_string(tuner::count_statuses(result.trials)[0]),
                  result.checked ? "checked against " + result.reference : "nothing was checked"});
  for (Row& row : failure_rows(spec, result.trials)) rows.push_back(std::move(row));
  terminal.table(rows);
  print_guards(terminal, spec, result.guards);
  if (result.cached) return terminal.line("From the cache; --force tunes again.");
  terminal.line(
      fmt::format("{}{} in {:.2f} s{}.", counted(std::ssize(result.trials), "trial"),
                  result.resumed > 0 ? fmt::format(", {} of them from an earlier run,", result.resumed) : "",
                  result.seconds, priors_text(result.priors)));
  if (result.configurations > result.trials.size())
    terminal.line(fmt::format("There are {} configurations; --strategy exhaustive tries them all.",
                              *result.configurations));
}

void add_tune_flags(po::options_description& flags) {
  add_spec_flags(flags);
  add_strategy_flag(flags);
  flags.add_options()("budget", word("200|30s"), "stop after this many trials, or this long");
  flags.add_options()("seed", word("N"), "seed of the search (default: 0)");
  add_prior_flag(flags);
  add_tag_flag(flags);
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
  const auto [program, problems, workload] = read_operand(call);
  const tuner::Spec& spec = program.spec();
  std::optional<Output> output;
  if (call.has("output")) output.emplace(call.text("output"), call.environment, call.inputs(program));
  std::vector<fs::path> in_use = call.inputs(program);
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
  for (const tuner::Sizes& sizes : problems) {
    const std::vector<Rate> rates = rates_of(spec, tuner.device(), sizes);
    tuner::TuneResult result = tuner.tune(program, sizes, options, workload);
    result.seconds = seconds_since(std::exchange(start, Clock::now()));  // With the start of the driver.
    if (output) runs.push_back(result_json(program, result, rates));
    if (call.has("json"))
      call.terminal.object(result_json(program, result, rates));
    else if (result.failure.empty())
      print_result(call.terminal, spec, result, rates);
    if (result.under_load)
      call.warn()(
          "other work was using the GPU while the finalists were timed; tune again with --force when it is "
          "idle");
    if (result.failure.empty()) continue;
    call.terminal.note(result.failure);
    status = 1;
  }
  if (output) output->write(runs);
  if (trace) write_file(trace_file, valid_utf8(trace.json()));
  return status;
}

}  // namespace

const Command kTune{"tune", "SPEC", "find the fastest correct configuration on this GPU, and store it",
                    add_tune_flags, run_tune};

}  // namespace autotune::cli
