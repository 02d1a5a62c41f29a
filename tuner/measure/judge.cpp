#include "tuner/measure/judge.hpp"

#include <algorithm>

#include "tuner/measure/rules.hpp"

namespace autotune::tuner {
namespace {

constexpr Seconds kReferenceDeadline{60};
constexpr double kWatchMs = 8;  // Several of the GPU's time slices.
constexpr double kSecondsBetweenWatches = 0.5;
constexpr double kLoadedShare = 0.05;

}  // namespace

std::string circumstances(const Binding& binding, Alignment alignment) {
  return (binding.sizes().empty() ? "" : " at " + sizes_text(binding.spec(), binding.sizes())) +
         (alignment == Alignment::least ? " with misaligned buffers" : "");
}

Judge::Judge(Gpu& gpu, const Binding& binding, std::optional<Seconds> timeout, Warn warn)
    : gpu_(gpu), binding_(binding), timeout_(timeout), warn_(std::move(warn)) {}

void Judge::begin(Workload workload, SharedBinary probes, const std::optional<Candidate>& reference) {
  workload_ = std::move(workload);
  probes_ = std::move(probes);
  gpu_.set_workload({probes_->image, workload_});
  watch_load();  // It also raises the clocks of an idle GPU.
  if (!reference) return;
  const Spec& spec = binding_.spec();
  if (const Trial trial = adopt(*reference); !trial.ok())
    fail_input("{}: verify.reference: the kernel {} failed{}, with {}: {}", spec.origin, spec.reference,
               circumstances(binding_, alignment_), name_of(trial.status), trial.reason);
}

std::optional<Launch> Judge::prepare(const Candidate& candidate, const LaunchRules& rules, Trial& trial) {
  jit::Binary binary = *candidate.binary;
  if (binary.ok() && binary.resources.registers == 0)
    binary.resources = gpu_.inspect({binary.image, binary.entry});
  trial.note(binary);
  if (!trial.ok()) return std::nullopt;
  const Binding::Fit fit = binding_.fit(rules, candidate.config, binary.resources);
  trial.occupancy = fit.occupancy;
  if (!fit.violation)
    return Launch{std::move(binary.image), binary.entry, binary.symbols, fit.geometry,
                  computed_arguments(binding_, candidate.config)};
  trial.fail(Status::over_limit, *fit.violation);
  return std::nullopt;
}

Trial Judge::adopt(const Candidate& candidate) {
  const Spec& spec = binding_.spec();
  Trial trial{{}, candidate.config};
  const bool dedicated = !spec.reference.empty();
  auto launch = prepare(candidate, dedicated ? spec.reference_launch : spec.launch, trial);
  if (!launch) return trial;
  const Seconds limit =
      timeout_ && !dedicated ? *timeout_ : std::max(kReferenceDeadline, timeout_.value_or(Seconds(0)));
  const Measurement measurement = gpu_.set_reference(std::move(*launch), limit);
  if (measurement.status != Status::ok) {
    trial.fail(measurement.status, measurement.reason);
    return trial;
  }
  for (const std::string& note : measurement.notes) warn_(note);
  reference_ = candidate;
  known_ms_ = measurement.times_ms.front();
  return trial;
}

std::vector<double> Judge::time(const Candidate& candidate, int launches, Trial& trial) {
  const auto launch = prepare(candidate, binding_.spec().launch, trial);
  if (!launch) return {};
  double bytes = 0;
  for (const Region& region : workload_.regions) bytes += static_cast<double>(region.bytes);
  const Seconds limit = timeout_.value_or(launch_deadline(known_ms_, bytes)) +
                        Seconds(2e-3 * launches * trial.time_ms.value_or(0));
  Measurement measurement = gpu_.run(*launch, launches, limit);
  trial.launches += launches;
  if (measurement.status != Status::ok) trial.fail(measurement.status, measurement.reason);
  return trial.ok() ? std::move(measurement.times_ms) : std::vector<double>();
}

void Judge::watch_load() {
  loaded_.push_back(gpu_.watch_load(kWatchMs) > kLoadedShare);
  watched_ = Clock::now();
}

bool Judge::under_load() const {
  const auto seen = static_cast<std::size_t>(std::count(loaded_.begin(), loaded_.end(), true));
  return loaded_.back() || loaded_[loaded_.size() - 2] || (seen > 1 && 4 * seen >= loaded_.size());
}

Trial Judge::screen(const Candidate& candidate) {
  if (seconds_since(watched_) > kSecondsBetweenWatches) watch_load();
  Trial trial = reference_ ? Trial{{}, candidate.config} : adopt(candidate);
  if (!trial.ok()) return trial;
  std::vector<double> times = time(candidate, 1, trial);
  if (!trial.ok()) return trial;
  trial.time_ms = times[0];
  if (const int more = further_launches(times[0], best_ms_.value_or(times[0])); more > 0) {
    const std::vector<double> further = time(candidate, more, trial);
    if (!trial.ok()) return trial;
    times.insert(times.end(), further.begin(), further.end());
    trial.time_ms = typical_time(times);
  }
  if (!best_ms_) known_ms_ = *trial.time_ms;
  best_ms_ = std::min(*trial.time_ms, best_ms_.value_or(HUGE_VAL));
  return trial;
}

std::optional<Judge> Judge::at(const Binding& other, Alignment alignment) const {
  const bool dedicated = !binding_.spec().reference.empty();
  if (!dedicated && other.broken_constraint(reference_->config) != nullptr) return std::nullopt;
  Judge judge(gpu_, other, timeout_, warn_);
  judge.alignment_ = alignment;
  judge.begin(make_workload(other, alignment), probes_, dedicated ? reference_ : std::nullopt);
  if (!dedicated && !judge.adopt(*reference_).ok()) return std::nullopt;
  return judge;
}

void Judge::resume() {
  gpu_.set_workload({probes_->image, workload_});
  const Warn warn = std::exchange(warn_, [](const std::string&) {});  // Its notes were given the first time.
  const Trial trial = adopt(Candidate(*reference_));
  warn_ = warn;
  if (!trial.ok())
    throw Error(Error::Kind::no_configuration, "the reference ran once, but not again: " + trial.reason);
}

bool Judge::all_expected() const {
  return std::all_of(workload_.views.begin(), workload_.views.end(), [](const View& view) {
    return !view.written || view.scratch || view.expected.kind != Contents::Kind::none;
  });
}

std::optional<Config> Judge::self_reference() const {
  if (!reference_ || all_expected() || !binding_.spec().reference.empty()) return std::nullopt;
  return reference_->config;
}

std::string Judge::reference_name() const {
  if (!reference_) return "nothing";
  if (const auto config = self_reference())
    return "the configuration " + config_text(binding_.spec(), *config);
  return all_expected() ? "the spec's expected data" : "the kernel " + binding_.spec().reference;
}

}  // namespace autotune::tuner
