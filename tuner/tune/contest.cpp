// Runs configurations that are given, without a search.
#include <deque>

#include "tuner/measure/judge.hpp"
#include "tuner/measure/rules.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::tuner {
namespace {

/// One contestant, with all that it needs built.
struct Entrant {
  Entrant(const Tuner::Contestant& given, const jit::Device& device)
      : spec(given.program.spec()),
        subject(make_subject({spec, device, given.sizes}, given.workload, {})),
        binding(bind_case(spec, device, case_of(spec, given.sizes, subject.workload))) {}

  void require(const Trial& trial) const {
    if (!trial.ok())
      throw Error(Error::Kind::no_configuration,
                  fmt::format("{} ({}) failed when it was measured again, with {}: {}", spec.name,
                              config_text(spec, trial.config), name_of(trial.status), trial.reason));
  }

  double measure() {
    constexpr int kRounds = 4;
    Trial trial = first;
    if (spec.objective.measures_energy()) {
      judge->sustain(candidate, trial);
      require(trial);
      return spec.objective.score(trial).value();
    }
    const std::vector<double> times =
        judge->time(candidate, kRounds * launches_a_round(first.time_ms.value()), trial);
    require(trial);
    return judge->time_from(times);
  }

  const Spec& spec;
  Subject subject;
  Binding binding;
  Candidate candidate;
  std::optional<Judge> judge;
  Trial first;
};

}  // namespace

std::vector<std::vector<double>> Tuner::measure_in_turn(const std::vector<Contestant>& contestants,
                                                        const TuneOptions& options) {
  constexpr int kTurns = 8;
  const Turns::Turn turn = gpu_.take_turn();
  std::deque<Entrant> entrants;
  for (const Contestant& given : contestants) {
    Entrant& entrant = entrants.emplace_back(given, device());
    Builder builder(store_, environment_, device(), options.compile, stop_);
    entrant.candidate = CandidateBuilder{given.program, builder}.build_now(
        entrant.binding, given.config, entrant.binding.steps(given.config));
    // Tuning has checked it, so here it is its own reference.
    entrant.judge.emplace(gpu_, entrant.binding, options.launch_timeout)
        .begin({build_probes(builder), entrant.subject.workload}, std::nullopt);
    entrant.require(entrant.first = entrant.judge->screen(entrant.candidate));
  }
  std::vector<std::vector<double>> scores(entrants.size());
  for (int turns = 0; turns < kTurns; ++turns)
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      const std::size_t index = turns % 2 == 0 ? i : entrants.size() - 1 - i;
      scores[index].push_back(entrants[index].measure());
    }
  return scores;
}

Trial Tuner::launch(const Contestant& chosen, int launches, const TuneOptions& options) {
  constexpr Seconds kNoDeadline{1e7};  // A profiler replays a kernel many times, and a debugger holds it.
  Entrant entrant(chosen, device());
  Builder builder(store_, environment_, device(), options.compile, stop_);
  Stage stage{build_probes(builder), std::move(entrant.subject.workload)};
  stage.workload.staging = {.probe = true, .at_edge = true, .alternates = false};
  gpu_.set_workload(std::move(stage));
  Trial trial{{}, chosen.config};
  const auto plan = make_plan(gpu_, entrant.binding,
                              CandidateBuilder{chosen.program, builder}.build_now(
                                  entrant.binding, chosen.config, entrant.binding.steps(chosen.config)),
                              trial);
  for (; plan && trial.ok() && trial.launches < launches; ++trial.launches)
    if (const Measurement outcome = gpu_.repeat({*plan}, options.launch_timeout.value_or(kNoDeadline));
        !outcome.ok())
      trial.fail(outcome.status, outcome.reason);
  return trial;
}

}  // namespace autotune::tuner
