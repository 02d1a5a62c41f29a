#include "base/text.hpp"
#include "cache/file.hpp"
#include "cli/commands/output.hpp"
#include "cli/commands/results.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/formats/readers.hpp"
#include "tuner/measure/capture.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/results/changes.hpp"
#include "tuner/results/read.hpp"

namespace autotune::cli {
namespace {

using Verdict = tuner::Change::Verdict;

void add_compare_flags(po::options_description& flags) {
  flags.add_options()("threshold", word("2%"), "the least change that counts (default: 2%)");
  flags.add_options()("kernel", word("NAME"), "only this kernel of a file or a cache");
  flags.add_options()("output", word("FILE"), "write a report too, as an .html page");
  add_spec_flags(flags);
  add_aim_flags(flags);
  add_strategy_flag(flags);
  flags.add_options()("budget", word("200|30s"), "of tuning each spec");
  flags.add_options()("force", "tune the specs again, whatever the cache has");
  add_device_flag(flags);
  add_timeout_flag(flags);
  add_compile_flags(flags);
}

/// An earlier version of a spec often has a name such as axpy.toml.orig.
bool holds_toml(const std::string& file) {
  try {
    return !tuner::members_of(tuner::parse_toml(read_text(file, tuner::kMaxSpecBytes), file).root).empty();
  } catch (const Error&) {
    return false;
  }
}

/// A spec and results may both be JSON. Only a spec is small, and has none of the lists that results have.
bool names_a_spec(const std::string& name) {
  const std::string extension = lower_case(fs::path(name).extension().string());
  if (contains(tuner::bundled_names(), name) || is_any_of(extension, {".toml", ".cu", ".cuh"})) return true;
  if (!is_plain_file(name) || cache::is_database(name)) return false;
  if (extension != ".json" && tuner::read_capture(name)) return true;
  if (fs::file_size(name) > tuner::kMaxSpecBytes) return false;
  if (extension != ".json") return holds_toml(name);
  const json::value root = tuner::json_or_null(read_text(name, tuner::kMaxSpecBytes));
  return root.is_object() &&
         std::ranges::none_of(std::array{"trials", "results", "cache"},
                              [&](const char* key) { return root.get_object().contains(key); });
}

bool is_of_an_empty_problem(const json::object& run) {
  return tuner::trials_of(run).empty() &&
         std::ranges::any_of(tuner::members_of(tuner::field_of(run, "problem")),
                             [](const auto& size) { return size.value() == 0; });
}

/// One of the two things that are compared.
struct Side {
  Side(const Invocation& call, std::string given) : name(std::move(given)) {
    if (names_a_spec(name)) {
      operand = read_operand(call, name);
      return;
    }
    runs = tuner::read_runs(
        name, [&](std::string_view kernel) { return !call.has("kernel") || kernel == call.text("kernel"); });
    std::erase_if(runs, is_of_an_empty_problem);
    for (json::object& run : runs) run.erase("comparison");
    if (runs.empty())
      fail_input("{}: found no tuning{}", name, call.has("kernel") ? " of " + call.text("kernel") : "");
  }

  /// A spec is tuned at the problems of the results that it is compared with, so that none of those is
  /// missed.
  void take_problems_of(const Side& other) {
    if (!operand || operand->workload || other.operand) return;
    std::vector<tuner::Sizes> problems;
    for (const json::object& run : other.runs)
      if (auto sizes =
              tuner::parse_sizes(operand->program.spec(), tuner::json_text(tuner::field_of(run, "problem")));
          sizes && !contains(problems, *sizes) && is_of_this_kernel(other.runs, run) && has_this_aim(run))
        problems.push_back(std::move(*sizes));
    if (problems.empty() || !operand->program.spec().objective.over.empty()) return;
    operand->program = operand->program.with_shapes(problems);
    operand->problems = std::move(problems);
  }

  /// The name counts only if `all` have several.
  [[nodiscard]] bool is_of_this_kernel(const tuner::Runs& all, const json::object& run) const {
    const auto name_in = [](const json::object& one) {
      return tuner::string_of(tuner::field_of(one, "kernel"));
    };
    return name_in(run) == operand.value().program.spec().name ||
           std::ranges::count(all, name_in(run), name_in) == std::ssize(all);
  }

  /// A cache knows only the meter of a tuning that has no winner.
  [[nodiscard]] bool has_this_aim(const json::object& run) const {
    const tuner::Program& program = operand.value().program;
    const tuner::Objective& aim = program.spec().objective;
    return tuner::string_of(tuner::field_of(run, "tag")) == program.tag() &&
           tuner::objective_of(run) ==
               tuner::objective_text(aim.meter,
                                     run.contains("best") || run.contains("objective") ? aim.name() : "");
  }

  void tune(const Invocation& call, tuner::Tuner& tuner, const tuner::TuneOptions& options) {
    tune_operand(call, tuner, operand.value(), options, [&](const tuner::TuneResult& result) {
      if (!result.best && result.failure.empty()) return;  // The problem is empty.
      runs.push_back(result_json(operand->program, result));
      configs.push_back(result.best ? result.best->config : tuner::Config());
    });
  }

  /// Its first tuning, for a message.
  [[nodiscard]] std::string example() const {
    if (runs.empty()) return name + " has none";
    std::string text =
        fmt::format("{} has {} under {}", name, settings_text(tuner::field_of(runs[0], "problem")),
                    tuner::objective_of(runs[0]).empty() ? "cold" : tuner::objective_of(runs[0]));
    for (const char* flag : {"tag", "set"})
      if (const std::string_view value = tuner::string_of(tuner::field_of(runs[0], flag)); !value.empty())
        text += fmt::format(" with --{} {}", flag, value);
    return text;
  }

  /// The winner of one of `runs`, which must have come from tuning `operand`.
  [[nodiscard]] tuner::Tuner::Contestant winner_of(const json::object& run) const {
    const tuner::Spec& spec = operand.value().program.spec();
    return {operand->program, tuner::parse_sizes(spec, tuner::json_text(run.at("problem"))).value(),
            configs.at(static_cast<std::size_t>(&run - runs.data())), operand->workload};
  }

  std::string name;
  std::optional<Operand> operand;
  tuner::Runs runs;
  std::vector<tuner::Config> configs;  ///< For a spec, the winner of each run.
};

void print_changes(Terminal& terminal, const std::vector<tuner::Change>& changes, double threshold) {
  std::vector<Row> rows{{"kernel", "problem", "before", "after", "change", "verdict"}};
  std::map<Verdict, std::size_t> counts;
  for (const tuner::Change& change : changes) {
    const json::object figures = change.json_of(threshold);
    const auto score = [&](std::optional<double> value) {
      return value ? metric_text(change.metric, *value) : "-";
    };
    const std::optional<double> share = change.share();
    Row& row = rows.emplace_back(
        Row{std::string(tuner::string_of(figures.at("kernel"))), settings_text(figures.at("problem")),
            score(change.before), score(change.after),
            share ? fmt::format("{:+.1f}% +-{:.1f}%", 100 * *share, 100 * change.uncertainty) : "-",
            std::string(name_of(change.verdict(threshold)))});
    for (const char* label : {"tag", "set"})
      if (const std::string_view text = tuner::string_of(figures.at(label)); !text.empty())
        row.push_back(fmt::format("{} {}", label, text));
    if (const std::string aim = tuner::objective_of(figures); !aim.empty()) row.push_back("for " + aim);
    ++counts[change.verdict(threshold)];
  }
  terminal.table(rows);
  terminal.line(fmt::format("{}.", fmt::join(mapped(counts,
                                                    [](const auto& entry) {
                                                      return fmt::format("{} {}", entry.second,
                                                                         name_of(entry.first));
                                                    }),
                                             ", ")));
}

std::optional<Output> report_file(const Invocation& call, const std::array<Side, 2>& sides) {
  if (!call.has("output")) return std::nullopt;
  std::vector<fs::path> inputs;
  for (const Side& side : sides)
    append(inputs,
           side.operand ? call.inputs(side.operand->program, side.name) : std::vector<fs::path>{side.name});
  return Output::page(call.text("output"), call.environment, std::move(inputs));
}

int run_compare(const Invocation& call) {
  const std::vector<std::string> names = call.texts("operand");
  if (names.size() != 2)
    fail_input("compare takes two specs, files of results or caches: the one before, and the one after");
  const tuner::Document threshold_flag{
      "--threshold",
      tuner::to_json(tuner::value_of_word(call.has("threshold") ? call.text("threshold") : "2%"))};
  const double threshold = tuner::read_share(tuner::Entry(threshold_flag));
  const tuner::TuneOptions options = call.tune_options();
  std::array sides{Side(call, names[0]), Side(call, names[1])};
  auto& [before, after] = sides;
  for (const char* flag :
       {"problem", "set", "tag", "objective", "strategy", "budget", "force", "device", "timeout"})
    if (call.has(flag) && !before.operand && !after.operand)
      fail_input("--{} applies to a spec, and neither {} nor {} is one", flag, names[0], names[1]);
  if (call.has("kernel") && before.operand && after.operand)
    fail_input("--kernel applies to a file of results or a cache, and neither {} nor {} is one", names[0],
               names[1]);
  if (!call.has("problem")) {
    before.take_problems_of(after);
    after.take_problems_of(before);
  }
  const std::optional<Output> output = report_file(call, sides);
  if (output) call.terminal.outlive_reader();

  std::optional<tuner::Tuner> tuner;
  for (Side& side : sides) {
    if (!side.operand) continue;
    if (!tuner) tuner.emplace(call.gpu(), call.warn(), call.stop);
    side.tune(call, *tuner, options);
  }
  std::vector<tuner::Change> changes = tuner::find_changes(before.runs, after.runs, call.warn());
  if (std::ranges::all_of(
          changes, [&](const tuner::Change& change) { return change.verdict(threshold) >= Verdict::added; }))
    fail_input("{} and {} have no problem in common under the same objective. For example, {}, and {}",
               names[0], names[1], before.example(), after.example());
  int status = 0;
  for (tuner::Change& change : changes) {
    // Two specs can run in turn, so that a drift of the clocks touches both alike.
    if (before.operand && after.operand && change.share()) {
      const auto scores = tuner->measure_in_turn(
          {before.winner_of(*change.before_run), after.winner_of(*change.after_run)}, options);
      change.take_pairs(scores[0], scores[1]);
    }
    if (change.verdict(threshold) == Verdict::worse || change.verdict(threshold) == Verdict::broken)
      status = 1;
    if (call.has("json")) call.terminal.object(change.json_of(threshold));
    if (change.after_run != nullptr)
      change.after_run->insert_or_assign("comparison", change.json_of(threshold));
  }
  if (!call.has("json")) print_changes(call.terminal, changes, threshold);
  if (output) {
    for (json::object& run : before.runs) run["side"] = "before";
    for (json::object& run : after.runs) run["side"] = "after";
    append(after.runs, before.runs);
    output->write(after.runs);
  }
  return status;
}

}  // namespace

const Command kCompare{"compare", "SPEC|FILE SPEC|FILE",
                       "say how the second's winners differ from the first's", add_compare_flags,
                       run_compare};

}  // namespace autotune::cli
