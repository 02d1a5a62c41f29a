// A Tuner's checks of what is already tuned.
#include <algorithm>

#include "tuner/check/cover.hpp"
#include "tuner/check/rehearsal.hpp"
#include "tuner/check/sanitizer.hpp"
#include "tuner/measure/judge.hpp"
#include "tuner/problem/objective_reader.hpp"
#include "tuner/select/selector.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::tuner {
namespace {

/// The winner that a launch at these sizes tries first.
std::optional<Selector::Source> nearest_winner(const Program& program, cache::Store& store,
                                               const Binding& binding) {
  Knowledge knowledge{History(program, store)};
  const Selector selector(knowledge, binding);
  const std::vector<Selector::Source>& sources = selector.sources();
  const auto exact = std::ranges::find_if(sources, [&](const Selector::Source& source) {
    return source.origin <= Origin::provisional && source.sizes == binding.sizes();
  });
  if (sources.empty()) return std::nullopt;
  return exact != sources.end() ? *exact : sources.front();
}

/// Data that the spec makes up says nothing about a winner for indices that only the caller has.
bool lacks_its_data(const Spec& spec, const Selector::Source& source, const VerifyRequest& request) {
  return !request.workload && source.winner.data.starts_with(kRealData) &&
         !can_generate(spec, source.winner.data);
}

void rehearse_default(Gpu& gpu, const CandidateBuilder& candidates, Subject& subject, bool doubt_lengths) {
  const Spec& spec = candidates.program.spec();
  const Binding binding = bind_case(spec, gpu.device(), case_of(spec, subject.sizes, subject.workload));
  const Config config = default_config(binding);
  Stage stage{build_probes(candidates.builder), std::move(subject.workload)};
  rehearse(gpu, binding, candidates.build_now(binding, config, binding.steps(config)), stage, doubt_lengths);
  subject.workload = std::move(stage.workload);
}

/// Probes compare with the default, so only this shows a mistake that the default has too. It asks the
/// callback about the default, and about the candidates up to the first that is right. Where the default is
/// wrong, it returns that one, and throws if there is none.
std::optional<Config> put_to_callback(const Checker::Tools& tools, const Subject& subject,
                                      std::vector<Config> candidates) {
  constexpr std::size_t kMostCandidates = 8;
  const Spec& spec = tools.program.spec();
  const Case own = case_of(spec, subject.sizes, subject.workload);
  const Binding binding = bind_case(spec, tools.gpu.device(), own);
  const Config plain = default_config(binding);
  Judge judge(tools.gpu, binding, tools.timeout);
  judge.begin({build_probes(tools.builder), subject.workload}, std::nullopt);
  const auto verdict_on = [&](const Config& config) {
    Trial trial = judge.screen(
        CandidateBuilder{tools.program, tools.builder}.build_now(binding, config, binding.steps(config)));
    if (trial.convicted || (trial.ok() && blindness_of(judge.reference_outputs(), subject.workload).empty()))
      tools.logbook.add(config, {own, Method::search, subject.data, trial.status, trial.reason});
    return trial;
  };
  const Trial first = verdict_on(plain);
  std::erase_if(candidates, [&](const Config& config) { return !binding.allows(config); });
  candidates.resize(std::min(candidates.size(), kMostCandidates));
  const auto right = std::ranges::find_if(
      candidates, [&](const Config& config) { return (config == plain ? first : verdict_on(config)).ok(); });
  tools.logbook.store();
  if (!first.convicted) return std::nullopt;
  if (right != candidates.end()) return *right;
  throw Error(
      Error::Kind::no_configuration,
      fmt::format("{} was not launched at {}: the application's {} rejects each configuration that was "
                  "tried there. For the default, {}",
                  spec.name, case_text(spec, binding.device(), own), spec.callback.role(), first.reason));
}

/// Puts `trial` in the place of a winner that has failed.
void promote(cache::Store& store, const Spec& spec, cache::WinnerRecord winner, const Trial& trial) {
  winner.config = config_key(spec, trial.config);
  winner.take_measurements_of(trial);
  winner.loss.reset();
  store.winners().put(winner);
}

/// Marks the trials that are wrong at their own problem or everywhere, and replaces a winner among them.
void amend_tuning(cache::Store& store, const Spec& spec, const Selector::Source& source,
                  std::vector<Trial>& trials, const Cover& found, bool at_own_problem) {
  bool winner_failed = false;
  for (const auto& [config, failure] : found.rejected) {
    const auto trial = std::ranges::find(trials, config, &Trial::config);
    if (trial == trials.end() ||
        !(at_own_problem || failure.by_sanitizer() || failure.method == Method::listed))
      continue;
    failure.blame(*trial);
    store.trials().put(source.winner.key, to_record(spec, *trial));
    winner_failed = winner_failed || parse_config(spec, source.winner.config) == config;
  }
  const auto next =
      found.configs.empty() ? trials.end() : std::ranges::find(trials, found.configs.front(), &Trial::config);
  const auto aim = stored_objective(source.winner.key.meter, source.winner.objective);
  if (winner_failed && aim && next != trials.end() &&
      std::ranges::count(standings_of(*aim, trials), next->config, &Trial::config) > 0)
    promote(store, spec, source.winner, *next);
}

}  // namespace

void Tuner::check_lengths(const Program& program, const Sizes& sizes, Workload copy,
                          const TuneOptions& options) {
  Subject subject = make_subject({program.spec(), device(), sizes}, std::move(copy), {});
  Builder builder(store_, environment_, device(), options.compile, stop_);
  rehearse_default(gpu_, {program, builder}, subject, true);
}

bool Tuner::needs_verifying(const Program& program, const VerifyRequest& request) {
  const Spec& spec = program.spec();
  const Binding binding(spec, device(), request.sizes);
  const auto source =
      work_of(binding) == Work::some ? nearest_winner(program, store_, binding) : std::nullopt;
  const auto config = source ? parse_config(spec, source->winner.config) : std::nullopt;
  if (!config || lacks_its_data(spec, *source, request)) return false;
  const Guard guard = History(program, store_).guard(*config, device());
  const auto has = [&](Method method) {
    return std::ranges::count(guard.checks(), method, &Check::method) > 0;
  };
  if (request.sanitize && find_sanitizer(environment_) && !std::ranges::all_of(kSanitizerTools, has))
    return true;
  if (!spec.reference && *config == stated_default(binding)) return false;
  const Case at = request.workload ? case_of(spec, request.sizes, *request.workload)
                                   : request.at.value_or(described_case(binding));
  const bool probed_here = std::ranges::any_of(guard.checks(), [&](const Check& check) {
    return check.method == Method::probe && check.at.sizes == request.sizes;
  });
  const Evidence evidence = guard.judge(at.view());
  return evidence == Evidence::none
             ? bind_case(spec, device(), at).allows(*config)
             : evidence == Evidence::covered && source->sizes == request.sizes && !probed_here;
}

Findings Tuner::verify(const Program& program, VerifyRequest request, const TuneOptions& options) {
  const Spec& spec = program.spec();
  const Binding binding(spec, device(), request.sizes);
  Findings findings;
  const auto note = [&](const std::string& text) { warn_(findings.notes.emplace_back(text)); };
  if (work_of(binding) != Work::some) return findings;
  const auto source = nearest_winner(program, store_, binding);
  if (!source && !spec.reference)
    throw Error(
        Error::Kind::no_configuration,
        fmt::format("{} has no winner to verify, and its default needs no check; tune it first", spec.name));
  if (source && lacks_its_data(spec, *source, request)) {
    note(fmt::format("{} was tuned on real data that the spec cannot make; verify a capture of a launch",
                     spec.name));
    return findings;
  }

  warn_of_mps();
  Logbook logbook(program, device(), store_);
  std::vector<Trial> trials = source ? logbook.history().trials(source->winner.key) : std::vector<Trial>();
  std::ranges::stable_sort(trials, {}, &Trial::time_ms);
  const bool at_own_problem = source && source->sizes == request.sizes && !request.at && !request.workload;
  std::string data = data_name(spec, request.workload);
  Subject subject = make_subject(binding, std::move(request.workload), std::move(data));
  if (request.at && !arrange(spec, *request.at, subject.workload))
    fail_input("{}: its buffers cannot be laid out as at {}", spec.origin,
               case_text(spec, device(), *request.at));
  const Config plain =
      default_config(bind_case(spec, device(), case_of(spec, subject.sizes, subject.workload)));

  std::vector<Config> candidates, stand_ins;
  if (auto winner = source ? parse_config(spec, source->winner.config) : std::nullopt)
    candidates.push_back(std::move(*winner));
  // The winner may be borrowed, and whatever takes its place must suit the objective that it was chosen for.
  const auto aim =
      source ? stored_objective(source->winner.key.meter, source->winner.objective) : std::nullopt;
  for (const Trial& trial : standings_of(aim.value_or(Objective()), trials))
    if (candidates.empty() || trial.config != candidates.front()) candidates.push_back(trial.config);
  const auto default_trial = std::ranges::find(trials, plain, &Trial::config);
  if (default_trial != trials.end() && !default_trial->ok())
    stand_ins.assign(candidates.rbegin(),
                     candidates.rbegin() + std::min<std::ptrdiff_t>(2, std::ssize(candidates)));
  else if (!contains(candidates, plain))
    candidates.push_back(plain);

  if (source) logbook.history().copy_trials_from_shared(source->winner.key);
  store_.kernels().put(program.record());
  Builder builder(store_, environment_, device(), options.compile, stop_);
  if (subject.real() && (options.doubt_lengths || spec.callback.judges))
    rehearse_default(gpu_, {program, builder}, subject, options.doubt_lengths);
  const Checker::Tools tools{program, gpu_, builder, logbook, options.launch_timeout};
  if (auto stand_in = spec.callback ? put_to_callback(tools, subject, candidates) : std::nullopt;
      stand_in && stand_ins.empty())
    stand_ins.push_back(std::move(*stand_in));
  Checker checker(tools, std::move(subject), std::move(stand_ins));
  const Cover found =
      cover(checker, candidates,
            {request.sanitize ? find_sanitizer(environment_) : std::nullopt, stop_, request.sanitize});
  std::ranges::for_each(found.notes, note);
  if (source && source->winner.key.cc == device().cc)
    amend_tuning(store_, spec, *source, trials, found, at_own_problem);

  const auto report = [&](const Config& config) {
    findings.guards.push_back(report_guard(binding, config, logbook.guard(config), checker.own_case()));
  };
  std::ranges::for_each(found.configs, report);
  for (const Config& config : found.configs)
    for (const jit::Recipe& recipe : program.possible_recipes(binding, config))
      store_.binaries().favour(recipe.digest());
  for (const auto& rejected : found.rejected) report(rejected.first);
  return findings;
}

}  // namespace autotune::tuner
