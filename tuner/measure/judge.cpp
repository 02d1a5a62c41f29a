#include "tuner/measure/judge.hpp"

#include <algorithm>

#include "tuner/measure/rules.hpp"

namespace autotune::tuner {
namespace {

constexpr double kWatchMs = 8;  // Several of the GPU's time slices.
constexpr double kSecondsBetweenWatches = 0.5;
constexpr double kLoadedShare = 0.05;

void take_failure(const Measurement& measurement, Trial& trial) {
  trial.fail(measurement.status, measurement.reason);
  trial.convicted = (measurement.status == Status::crashed || measurement.status == Status::wrong_result) &&
                    !measurement.spoilt();
  trial.accident = measurement.flaw == Flaw::accident;
}

Bits written_by(const Measurement& reference) {
  Bits written = 0;
  // Whether an element of an output that starts with data was written shows only where it changes.
  for (const OutputSummary& output : reference.outputs) written += output.changed;
  return written;
}

}  // namespace

Judge::Judge(Gpu& gpu, const Binding& binding, std::optional<Seconds> timeout)
    : gpu_(gpu), binding_(binding), timeout_(timeout) {}

void Judge::begin(Stage stage, const std::optional<Candidate>& reference) {
  stage_ = std::move(stage);
  const Objective& objective = binding_.spec().objective;
  stage_.meter = objective.repeats() ? kPlainMeter : objective.meter;
  staged_as_ = gpu_.set_workload(stage_);
  // A look also raises the clocks of an idle GPU. The last one of the problem before serves as well.
  seconds_since(gpu_.last_load().when) > kSecondsBetweenWatches ? watch_load() : note_load();
  if (!reference) return;
  const Spec& spec = binding_.spec();
  const Trial trial = adopt(*reference);
  if (trial.accident) fail_environment("{}: the reference kernel could not run: {}", spec.name, trial.reason);
  if (!trial.ok())
    fail_input("{}: verify.reference: the kernel {} failed{}, with {}: {}", spec.origin,
               spec.reference.value().kernel,
               binding_.sizes().empty() ? "" : " at " + sizes_text(spec, binding_.sizes()),
               name_of(trial.status), trial.reason);
}

Trial Judge::adopt(const Candidate& candidate) {
  const Spec& spec = binding_.spec();
  Trial trial{{}, candidate.config};
  const bool dedicated = spec.reference.has_value();
  auto plan = make_plan(gpu_, binding_, candidate, trial);
  if (!plan) return trial;
  const Seconds limit =
      timeout_ && !dedicated ? *timeout_ : std::max(kReferenceDeadline, timeout_.value_or(Seconds(0)));
  Measurement measurement =
      run_reference(gpu_, stage_, *plan, limit, !std::exchange(tried_a_reference_, true));
  staged_as_ = gpu_.workload();
  if (measurement.flaw == Flaw::not_a_number && spec.callback)
    fail_environment("the application's reference gives NaN nearly throughout on these arguments");
  if (!measurement.ok()) {
    take_failure(measurement, trial);
    return trial;
  }
  reference_ = candidate;
  reference_plan_ = std::move(*plan);
  known_ms_ = measurement.first_ms();
  reference_outputs_ = std::move(measurement);
  return trial;
}

Seconds Judge::deadline() const {
  return timeout_.value_or(launch_deadline(known_ms_, static_cast<double>(stage_.workload.bytes())));
}

std::vector<double> Judge::time(const Candidate& candidate, int launches, Trial& trial) {
  const auto plan = make_plan(gpu_, binding_, candidate, trial);
  if (!plan) return {};
  resume();
  const Objective& objective = binding_.spec().objective;
  const Seconds limit = deadline() + Seconds(2e-3 * launches * trial.time_ms.value_or(0));
  Measurement measurement = gpu_.run({*plan, objective.repeats() ? 1 : launches}, limit);
  trial.launches += launches;
  if (measurement.flaw == Flaw::mismatch && (!found_steady_ || candidate.config == self_reference()))
    require_steady_reference();
  if (!measurement.ok()) take_failure(measurement, trial);
  if (trial.ok()) trial.error = std::max(trial.error.value_or(0), measurement.error);
  // Energy takes a second to measure, so the search goes by the time in a graph.
  if (trial.ok() && objective.repeats())
    measurement =
        repeat({*plan, launches, objective.measures_energy() ? "graph" : objective.meter}, 4 * limit, trial);
  return trial.ok() ? measurement.metrics.at(kTimeMetric) : std::vector<double>();
}

/// An application may never launch a kernel on its own outputs, so a failure here convicts nothing.
Measurement Judge::repeat(Repeat request, Seconds limit, Trial& trial) {
  request.restore = restore_.value_or(Restore::integers);
  Measurement measurement = gpu_.repeat(request, limit);
  if (!measurement.ok() && !restore_) {
    request.restore = Restore::all;
    measurement = gpu_.repeat(request, limit);
  }
  if (measurement.ok()) {
    restore_ = request.restore;
    return measurement;
  }
  take_failure(measurement, trial);
  // Another variant would take the place of a right default as the judge of all.
  if (!trial.accident && !binding_.spec().reference && trial.config == reference_.value().config)
    throw Error(Error::Kind::no_configuration,
                fmt::format("{} is right once, but fails when it is launched again and again: {}. Only the "
                            "cold meter can measure it",
                            binding_.spec().name, trial.reason));
  trial.convicted = false;
  trial.reason.insert(0, "when it was launched again and again, ");
  return measurement;
}

void Judge::sustain(const Candidate& candidate, Trial& trial) {
  constexpr Seconds kForTheCounter{30};
  const auto plan = make_plan(gpu_, binding_, candidate, trial);
  if (!plan) return;
  resume();
  const Measurement measurement =
      repeat({*plan, 1, binding_.spec().objective.meter}, 8 * deadline() + kForTheCounter, trial);
  if (!trial.ok()) return;
  trial.sustained_ms = measurement.first_ms();
  trial.energy_mj = measurement.metrics.at(kEnergyMetric).front();
}

std::vector<std::string> Judge::restored() const {
  std::vector<std::string> names;
  for (const View& view : stage_.workload.views)
    if (restore_ && is_put_back(view, *restore_)) names.push_back(view.name);
  return names;
}

void Judge::require_steady_reference() {
  found_steady_ = true;
  if (stage_.workload.has_expected()) return;
  const Measurement again = gpu_.run({reference_plan_, 2, true}, kReferenceDeadline);
  if (again.flaw != Flaw::mismatch) return;
  throw UnsteadyReference(fmt::format(
      "{}: the reference, {}, differs from itself from one launch to the next: {}. So no variant "
      "can be compared with it. That is a race or a read of unset memory, unless both results are right. {}",
      binding_.spec().name, reference_name(), again.reason, again.advice));
}

std::string Judge::advice(const Candidate& candidate) {
  Trial unused;
  const auto plan = make_plan(gpu_, binding_, candidate, unused);
  resume();
  return plan ? gpu_.run({*plan, 1, true}, kReferenceDeadline).advice : "";
}

std::size_t Judge::count_agreeing(const Candidate& first, const std::vector<Candidate>& others) {
  const auto plan_of = [&](const Candidate& candidate) {
    Trial unused;
    return make_plan(gpu_, binding_, candidate, unused).value();
  };
  const Plan plan = plan_of(first);
  gpu_.set_workload(stage_);
  const Measurement outputs = gpu_.set_reference({plan, false}, kReferenceDeadline);
  if (!outputs.ok() || written_by(outputs) < written_by(reference_outputs_)) return 0;
  return static_cast<std::size_t>(std::ranges::count_if(
      others, [&](const Candidate& other) { return gpu_.run({plan_of(other)}, deadline()).ok(); }));
}

void Judge::watch_load() {
  gpu_.watch_load(kWatchMs);
  note_load();
}

void Judge::note_load() {
  // Under MPS, other processes' kernels run beside the watching one, which cannot see them.
  loaded_.push_back(gpu_.last_load().share > kLoadedShare || gpu_.device().mps);
}

bool Judge::under_load() const {
  const auto seen = static_cast<std::size_t>(std::ranges::count(loaded_, true));
  return loaded_.back() || loaded_[loaded_.size() - 2] || (seen > 1 && 4 * seen >= loaded_.size());
}

double Judge::time_from(const std::vector<double>& times) const {
  return loaded_.back() ? std::ranges::min(times) : typical_time(times);
}

Trial Judge::screen(const Candidate& candidate) {
  const std::string print = fingerprint(binding_, candidate);
  if (const auto twin = by_fingerprint_.find(print); twin != by_fingerprint_.end()) {
    Trial trial = twin->second;
    trial.launches = 0;
    candidate.assess(binding_, trial);
    return trial;
  }
  Trial trial = time_first(candidate);
  if (trial.ok() && !print.empty()) by_fingerprint_.emplace(print, trial);
  return trial;
}

Trial Judge::time_first(const Candidate& candidate) {
  if (seconds_since(gpu_.last_load().when) > kSecondsBetweenWatches) watch_load();
  Trial trial = reference_ ? Trial{{}, candidate.config} : adopt(candidate);
  if (!trial.ok()) return trial;
  std::vector<double> times = time(candidate, 1, trial);
  if (!trial.ok()) return trial;
  trial.time_ms = times[0];
  // Under load, a launch that seems slow may only have been interrupted.
  if (const int more =
          std::max(further_launches(times[0], best_ms_.value_or(times[0])), loaded_.back() ? 2 : 0);
      more > 0) {
    const std::vector<double> further = time(candidate, more, trial);
    if (!trial.ok()) return trial;
    times.insert(times.end(), further.begin(), further.end());
    trial.time_ms = time_from(times);
  }
  if (!best_ms_) known_ms_ = *trial.time_ms;
  best_ms_ = std::min(*trial.time_ms, best_ms_.value_or(HUGE_VAL));
  return trial;
}

void Judge::resume() {
  if (gpu_.workload() == staged_as_) return;
  staged_as_ = gpu_.set_workload(stage_);
  if (const Measurement again = gpu_.set_reference({reference_plan_, false}, kWorkerPatience); !again.ok())
    throw Error(again.spoilt() ? Error::Kind::environment : Error::Kind::no_configuration,
                "the reference ran once, but not again: " + again.reason);
}

bool Judge::all_expected() const {
  return (stage_.workload.has_expected() || stage_.workload.judge) &&
         std::ranges::all_of(stage_.workload.views, [](const View& view) {
           return !view.compared() || view.expected.kind != Contents::Kind::none;
         });
}

std::optional<Config> Judge::self_reference() const {
  if (!reference_ || all_expected() || binding_.spec().reference.has_value()) return std::nullopt;
  return reference_->config;
}

std::string Judge::reference_name() const {
  if (!reference_) return "nothing";
  if (const auto config = self_reference())
    return "the configuration " + config_text(binding_.spec(), *config);
  if (const CallbackName& callback = binding_.spec().callback)
    return fmt::format("the application's {}", callback.role());
  return all_expected() ? "the spec's expected data"
                        : "the kernel " + binding_.spec().reference.value().kernel;
}

}  // namespace autotune::tuner
