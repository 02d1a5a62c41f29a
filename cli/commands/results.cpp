#include "cli/commands/results.hpp"

#include "base/text.hpp"
#include "cli/commands/trials.hpp"
#include "tuner/problem/json_values.hpp"
#include "tuner/problem/roofline.hpp"
#include "tuner/results/summary.hpp"
#include "tuner/select/history.hpp"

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

void add_limit_row(const json::object& run, std::vector<Row>& rows) {
  std::vector<std::string> shares;
  for (const char* limit : {"memory", "arithmetic"})
    if (const auto share = tuner::number_of(tuner::field_of(tuner::field_of(run, "limits"), limit)))
      shares.push_back(fmt::format("{:.0f}% of the {} limit", 100 * *share, limit));
  if (shares.empty()) return;
  rows.push_back({"reaches", fmt::format("{}", fmt::join(shares, ", "))});
  if (tuner::field_of(run.at("limits"), "suspect") == true)
    rows.back().emplace_back(
        "suspect: either the kernel skips work, or the spec's bytes or flops are too high");
}

void print_front(Terminal& terminal, const json::object& run) {
  std::vector<Row> rows;
  for (const json::value& trial : tuner::items_of(tuner::field_of(run, "front"))) {
    Row& row = rows.emplace_back();
    for (const std::string_view metric : tuner::metrics_of(run))
      row.push_back(metric_text(metric, trial.at(metric).to_number<double>()));
    row.push_back(settings_text(trial.at("config")));
    if (trial.at("config") == run.at("best").at("config")) row.emplace_back("winner");
  }
  if (rows.empty()) return;
  terminal.line("The front:");
  terminal.table(rows);
}

/// Empty for the default objective.
std::string aim_text(const tuner::Objective& objective) {
  return objective.text().empty() ? "" : ", for the objective " + objective.text();
}

/// A file that had right trials and no winner would be read as if the fastest had won, so those stay out.
tuner::TuneResult without_winner(tuner::Tuner& tuner, const tuner::Program& program,
                                 const tuner::Sizes& sizes, const Error& cause) {
  tuner::TuneResult result{.device = tuner.device(), .sizes = sizes, .failure = cause.what()};
  result.trials = tuner::History(program, tuner.store())
                      .trials(program.tuning_key({program.spec(), tuner.device(), sizes}));
  std::erase_if(result.trials, std::mem_fn(&tuner::Trial::ok));
  return result;
}

}  // namespace

std::string settings_text(const json::value& settings) {
  if (!settings.is_object()) return settings.is_null() ? "-" : tuner::json_text(settings);
  std::vector<std::string> words;
  for (const auto& [name, value] : settings.get_object())
    words.push_back(
        fmt::format("{}={}", std::string(name),
                    value.is_string() ? std::string(value.get_string()) : tuner::json_text(value)));
  return words.empty() ? "-" : fmt::format("{}", fmt::join(words, " "));
}

std::string metric_text(std::string_view metric, double value) {
  return metric == "energy_mj" ? fmt::format("{:.4g} mJ", value)
         : metric == "error"   ? fmt::format("error {:.3g}", value)
                               : time_text(value);
}

json::object result_json(const tuner::Program& program, const tuner::TuneResult& result) {
  const tuner::Spec& spec = program.spec();
  const std::vector<Rate> rates = rates_of(spec, result.device, result.sizes);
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
                      {"set", tuner::set_text(tuner::settings_json(program.bundle().constants))},
                      {"meter", spec.objective.meter},
                      {"objective", spec.objective.name()},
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
  if (result.loss) object["loss"] = tuner::rounded(*result.loss, 3);
  object["trials"] = std::move(trials);
  tuner::add_front(object);
  if (result.best) tuner::add_limits(object, tuner::roofline_of({spec, result.device, result.sizes}));
  return object;
}

void print_result(Terminal& terminal, const tuner::Program& program, const tuner::TuneResult& result) {
  const tuner::Spec& spec = program.spec();
  const std::vector<Rate> rates = rates_of(spec, result.device, result.sizes);
  const json::object run = result_json(program, result);
  terminal.line(heading(spec, result.sizes, result.device) + aim_text(spec.objective));
  if (!result.best) return terminal.line("  The problem is empty, so there is nothing to tune.");
  const auto timed = [&](const char* label, const tuner::Trial& trial) {
    std::string time = trial.time_ms ? time_text(*trial.time_ms) : std::string(tuner::name_of(trial.status));
    for (const Rate& rate : rates)
      if (const auto figure = throughput(rate, trial)) time += fmt::format(", {:g} {}", *figure, rate.unit);
    if (trial.energy_mj) time += ", " + metric_text("energy_mj", *trial.energy_mj);
    return Row{label, time, tuner::config_text(spec, trial.config)};
  };
  std::vector<Row> rows{timed(result.checked ? "winner" : "fastest", *result.best),
                        timed("default", *result.baseline)};
  if (result.baseline->time_ms)
    rows.push_back({"speed-up", fmt::format("{:.2f}x", *result.baseline->time_ms / *result.best->time_ms)});
  if (result.baseline->energy_mj && result.best->energy_mj)
    rows.push_back({"energy", fmt::format("{:.0f}% of the default's",
                                          100 * *result.best->energy_mj / *result.baseline->energy_mj)});
  add_limit_row(run, rows);
  const std::string check = spec.compares_an_output() || spec.callback.judges
                                ? "checked against " + result.reference
                                : "no output was compared";
  rows.push_back({"ok", std::to_string(tuner::count_statuses(result.trials)[0]),
                  result.checked ? check : "nothing was checked"});
  for (Row& row : failure_rows(spec, result.trials)) rows.push_back(std::move(row));
  terminal.table(rows);
  print_front(terminal, run);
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

void print_together(Terminal& terminal, const tuner::Spec& spec,
                    const std::vector<tuner::TuneResult>& results) {
  if (results.empty()) return terminal.line("There is nothing to tune.");
  terminal.line(heading(spec, {}, results[0].device) + aim_text(spec.objective));
  std::vector<Row> rows{{"problem", "time", "loss", "speed-up", "configuration"}};
  std::set<std::string> winners;
  double seconds = 0;
  for (const tuner::TuneResult& result : results) {
    const tuner::Trial& best = result.best.value();
    const std::optional<double> plain = result.baseline.value().time_ms;
    rows.push_back({tuner::sizes_text(spec, result.sizes), time_text(best.time_ms.value()),
                    result.loss ? fmt::format("{:.1f}%", 100 * *result.loss) : "-",
                    plain ? fmt::format("{:.2f}x", *plain / *best.time_ms) : "-",
                    tuner::config_text(spec, best.config)});
    winners.insert(rows.back().back());
    if (best.energy_mj) rows.back()[1] += ", " + metric_text("energy_mj", *best.energy_mj);
    seconds += result.seconds;
  }
  terminal.table(rows);
  terminal.line(fmt::format(
      "{} for {}{}", counted(std::ssize(winners), "configuration"), counted(std::ssize(results), "problem"),
      results[0].cached ? ", from the cache; --force tunes again." : fmt::format(", in {:.2f} s.", seconds)));
}

void tune_operand(const Invocation& call, tuner::Tuner& tuner, const Operand& operand,
                  const tuner::TuneOptions& options,
                  const std::function<void(const tuner::TuneResult&)>& done) {
  const auto finish = [&](const tuner::TuneResult& result) {
    if (result.cached) tuner.renew(operand.program, result.sizes);
    done(result);
    if (result.under_load)
      call.warn()(
          "other work was using the GPU while the finalists were timed; tune again with --force when it is "
          "idle");
    if (!result.failure.empty()) call.terminal.note(result.failure);
  };
  if (operand.together()) {
    try {
      std::ranges::for_each(tuner.tune_together(operand.program, options), finish);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::no_configuration) throw;
      for (const tuner::Sizes& sizes : operand.problems)
        done(without_winner(tuner, operand.program, sizes, error));
      call.terminal.note(error.what());
    }
    return;
  }
  for (const tuner::Sizes& sizes : operand.problems) {
    rates_of(operand.program.spec(), tuner.device(), sizes);  // A mistake in those must show before the work.
    finish(tuner.tune(operand.program, sizes, options, operand.workload));
  }
}

}  // namespace autotune::cli
