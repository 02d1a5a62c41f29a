#include "tuner/tune/conclusion.hpp"

#include <algorithm>
#include <ctime>

#include "base/text.hpp"
#include "tuner/check/cover.hpp"
#include "tuner/problem/classes.hpp"
#include "tuner/problem/entry.hpp"
#include "tuner/problem/roofline.hpp"

namespace autotune::tuner {
namespace {

/// The trials whose outputs were not the reference's, beside those that were. One that failed on its own, as
/// by writing outside its buffers, says nothing about the reference, and has no vote.
class Dissent {
 public:
  Dissent(const Run& run, const TuneResult& result) : run_(run) {
    for (const Trial& trial : result.trials) {
      agreeing_ += trial.ok() ? 1 : 0;
      const bool stood_in = trial.config == result.baseline->config && run.judge.self_reference();
      if (trial.disagreed() && !stood_in) dissenters_.push_back(&trial);
    }
  }

  [[nodiscard]] bool is_majority() const { return !dissenters_.empty() && dissenters_.size() >= agreeing_; }

  /// Whether the reference stands alone, and most of a sample of the others agree with each other.
  bool is_united() const {
    constexpr std::size_t kSample = 8, kLeaders = 3;
    if (agreeing_ > 1 || dissenters_.size() < 2) return false;
    std::vector<Candidate> sample;
    for (std::size_t i = 0; i < std::min(kSample, dissenters_.size()); ++i)
      sample.push_back(candidate(*dissenters_[i]));
    for (std::size_t i = 0; i < std::min(kLeaders, sample.size()); ++i)
      if (2 * run_.judge.count_agreeing(sample[i], sample) > sample.size()) return true;
    return false;
  }

  [[nodiscard]] std::string tally() const {
    return fmt::format("{} of {} configurations disagree with the reference, {}", dissenters_.size(),
                       agreeing_ + dissenters_.size(), run_.judge.reference_name());
  }

  [[nodiscard]] std::string example() const {
    const Trial& first = *dissenters_.front();
    return fmt::format("With {}, {}", config_text(run_.program.spec(), first.config), first.reason);
  }

  /// `separator` and the key that would accept the first disagreement; empty if there is none.
  [[nodiscard]] std::string advice(std::string_view separator) const {
    std::string text = run_.judge.advice(candidate(*dissenters_.front()));
    return text.empty() ? text : text.insert(0, separator);
  }

 private:
  [[nodiscard]] Candidate candidate(const Trial& trial) const { return run_.candidate(trial.config); }

  const Run& run_;
  std::size_t agreeing_ = 0;
  std::vector<const Trial*> dissenters_;
};

/// Why the reference cannot be trusted; empty if it can. A lesser doubt goes to `note`.
std::string doubt_of_reference(const Run& run, const TuneResult& result, const Warn& note) {
  const Dissent dissent(run, result);
  if (!dissent.is_majority()) return {};
  const std::optional<Config> reference = run.judge.self_reference();
  if (!reference) {
    note(fmt::format("{}. {}{}", dissent.tally(), dissent.example(), dissent.advice(". ")));
    return {};
  }
  const std::string doubt =
      fmt::format("{}, which may be the wrong one itself; name a plain kernel in verify.reference. {}{}",
                  dissent.tally(), dissent.example(), dissent.advice(". "));
  // The default configuration is the author's word for what is right. A stand-in for it needs a majority.
  if (*reference != result.baseline->config)
    return fmt::format("the default configuration failed ({}), and {}", result.baseline->reason, doubt);
  if (dissent.is_united())
    return fmt::format(
        "there is no winner, since the default stands alone and the others agree with each other: {}", doubt);
  note(doubt);
  return {};
}

/// Two passes on real data that cannot be resized cover its class, so earlier winners there get the second.
void check_earlier_winners(const Run& run, Checker& checker) {
  if (!checker.subject().real() || checker.generates()) return;
  const Spec& spec = run.program.spec();
  for (const cache::WinnerRecord& winner : run.logbook.history().winners()) {
    const auto config = parse_config(spec, winner.config);
    const auto sizes = parse_sizes(spec, winner.key.problem);
    if (config && sizes && in_one_class(spec, *sizes, run.binding.sizes()) &&
        checker.allows(*config, checker.own_case()) && !checker.is_the_reference(*config))
      checker.check_own(*config);
  }
}

/// Returns the configurations that launches may now run, the winner first.
std::vector<Config> gather_evidence(const Run& run, const FinalsOutcome& finals, const Warn& note) {
  Checker& checker = *finals.checker;
  std::vector<Config> candidates{run.space.config(*finals.winner)};
  if (finals.blindness.empty()) run.trials.add_passes_as_checks();
  if (!run.program.spec().constraints_complete) {
    for (const Point& point : run.trials.standings())
      if (point != finals.winner) candidates.push_back(run.space.config(point));
    Cover found = cover(checker, candidates, {.stop = run.stop});
    std::ranges::for_each(found.notes, note);
    std::erase(found.configs, candidates.front());
    candidates.resize(1);
    std::ranges::move(found.configs, std::back_inserter(candidates));
    check_earlier_winners(run, checker);
  }
  run.logbook.store();
  return candidates;
}

/// For a run whose right trials all break the objective's limit.
std::string unmet_limit(const Spec& spec, const std::vector<Trial>& trials) {
  const Objective& objective = spec.objective;
  const Metric metric = objective.versus.value_or(objective.minimize);
  double least = HUGE_VAL;
  for (const Trial& trial : trials)
    least = std::min(least, objective.value(metric, trial).value_or(HUGE_VAL));
  return fmt::format(
      "no configuration of {} meets the objective {}: the least {} that was measured is {:.3g}{}", spec.name,
      objective.text(), word_for(metric, kMetricNames), least,
      word_for(metric, std::array<std::string_view, 3>{" ms", " mJ", ""}));
}

void describe_search(const Run& run, TuneResult& result) {
  for (const auto& entry : run.trials.by_point()) result.trials.push_back(entry.second);
  std::ranges::stable_sort(result.trials, {}, &Trial::at_seconds);
  result.configurations = run.space.size();
  result.compiled = run.builder.compiled();
}

bool is_sound_and_wider(const cache::WinnerRecord& stored, const cache::WinnerRecord& found) {
  return !stored.under_load && !stored.throttled && !stored.provisional && stored.data == found.data &&
         found.coverage == cache::Coverage::budget &&
         (stored.coverage != cache::Coverage::budget || stored.trials > found.trials);
}

void store_winner(const Run& run, cache::Coverage coverage, TuneResult& result) {
  const Spec& spec = run.program.spec();
  const jit::Recipe recipe =
      run.program.recipe(*run.binding.steps(result.best->config).at(0), run.binding, result.best->config);
  result.record = cache::WinnerRecord{
      .key = run.program.tuning_key(run.binding),
      .name = spec.name,
      .config = config_key(spec, result.best->config),
      .time_ms = *result.best->time_ms,
      .default_config = config_key(spec, result.baseline->config),
      .default_ms = result.baseline->time_ms,
      .reference = result.reference,
      .compiler = run.builder.key(recipe).compiler,
      .trials = std::ssize(result.trials),
      .seconds = seconds_since(run.start),
      .coverage = coverage,
      .under_load = result.under_load,
      .throttled = result.throttled,
      .created = std::time(nullptr),
      .size_class = run.program.class_key(run.binding.sizes()),
      .space = run.program.space(),
      .objective = spec.objective.name(),
      .data = run.trials.data(),
      .provisional = !run.options.beside_application && (result.under_load || run.trials.has_new_accident()),
      .roofline = roofline_of(run.binding),
      .energy_mj = result.best->energy_mj,
      .sustained_ms = result.best->sustained_ms};
  if (run.options.keep_wider)
    if (const auto stored = run.logbook.history().winner(result.record->key);
        stored && is_sound_and_wider(*stored, *result.record))
      return;
  run.trials.remove_superseded();
  run.store.winners().put(*result.record);
  run.store.log()("chose {} ({}) at {}, since it is the {} right one of {}: {:.4g} ms, checked against {}",
                  spec.name, config_text(spec, result.best->config), result.record->key.problem,
                  spec.objective.versus ? "best" : "fastest", counted(std::ssize(result.trials), "trial"),
                  *result.best->time_ms, result.reference);
}

}  // namespace

void conclude_search(const Run& run, cache::Coverage coverage, TuneResult& result) {
  describe_search(run, result);
  result.best = run.trials.by_point().at(run.trials.standings().front());
  result.open_search = {coverage, run.trials.superseded()};
  run.logbook.store();
}

void conclude(const Run& run, const FinalsOutcome& finals, cache::Coverage coverage, const Warn& warn,
              TuneResult& result) {
  const Spec& spec = run.program.spec();
  describe_search(run, result);
  result.reference = run.judge.reference_name();
  result.under_load = finals.under_load;
  result.throttled = !finals.throttling.empty();
  if (result.throttled) warn(throttled_warning(spec, finals.throttling));
  const Warn note = [&](const std::string& text) { warn(result.notes.emplace_back(text)); };
  if (const auto first = std::ranges::find_if(result.trials, &Trial::accident); first != result.trials.end())
    note(fmt::format(
        "{}: {} could not be judged, for no fault of the kernel, and the next run tries again. With {}: {}",
        spec.name, counted(std::ranges::count_if(result.trials, &Trial::accident), "configuration"),
        config_text(spec, first->config), first->reason));
  if (run.judge.reference()) {
    result.unwritten = unwritten_share(run.judge.reference_outputs());
    std::ranges::for_each(doubts_about(run.judge.reference_outputs()), note);
  }
  if (const std::vector<std::string> names = run.judge.restored(); !names.empty())
    result.notes.push_back(
        fmt::format("each time includes putting back '{}', which a launch both reads and writes",
                    fmt::join(names, "', '")));
  if (!finals.winner && !run.trials.ranking().empty()) {
    result.failure = unmet_limit(spec, result.trials);
    return;
  }
  if (!finals.winner) {
    // Where a reference kernel or expected data has the same inputs, those cannot be what is wrong.
    // An application's callback may be mended without a change of its name.
    if (run.judge.reference() && !run.judge.self_reference() && !spec.callback)
      run.trials.add_failures_as_checks();
    result.failure = explain_failure(spec, result.trials, run.binding.device(), run.builder.pool().toolkit());
    if (const Dissent dissent(run, result); dissent.is_majority()) result.failure += dissent.advice("\n");
    return;
  }
  if (result.failure = doubt_of_reference(run, result, note); !result.failure.empty())
    return run.trials.forget();

  result.best = run.trials.by_point().at(*finals.winner);
  result.checked = finals.blindness.empty() || finals.checker->blindness().empty();
  if (!result.checked)
    return note(fmt::format(
        "{}: nothing was checked, so no winner is stored and launches keep to the default: {}, and other "
        "data did not help. Give the inputs fills, or the scalars values, under which the kernel has work to "
        "do",
        spec.name, finals.blindness));
  if (!finals.blindness.empty())  // No warning, since the user has nothing to do about it.
    result.notes.push_back("the finalists were checked on other data, since " + finals.blindness);
  if (!run.options.field.empty() && !run.options.searched) {
    if (finals.blindness.empty()) run.trials.add_passes_as_checks();
    return run.logbook.store();
  }
  if (is_too_inexact(spec.objective, result.trials, result.baseline->config))
    note(fmt::format(
        "{}: the default configuration's error of {:.3g} is beyond the limit, so a launch that no "
        "other is checked for {}. List the most exact value of each parameter first",
        spec.name, result.baseline->error.value(),
        spec.reference ? "runs the reference kernel" : "is refused"));
  if (const Argument* table = spec.table_that_may_overlap())
    note(
        fmt::format("{}: launches keep to the default, since they cannot see whether the rows of '{}' "
                    "overlap another buffer. If they never do, give it restrict = true",
                    spec.name, table->name));
  for (const Config& config : gather_evidence(run, finals, note)) {
    result.guards.push_back(
        report_guard(run.binding, config, run.logbook.guard(config), finals.checker->own_case()));
    for (const jit::Recipe& recipe : run.program.possible_recipes(run.binding, config))
      run.store.binaries().favour(recipe.digest());
  }
  store_winner(run, coverage, result);
}

std::string throttled_warning(const Spec& spec, const std::set<std::string>& reasons) {
  return fmt::format(
      "{}: the GPU was throttled{} while the finalists were timed; check its cooling and power, and tune "
      "again with --force",
      spec.name, reasons.empty() ? "" : fmt::format(" ({})", fmt::join(reasons, ", ")));
}

}  // namespace autotune::tuner
