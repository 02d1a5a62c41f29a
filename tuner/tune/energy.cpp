#include <algorithm>

#include "tuner/tune/pipeline.hpp"

namespace autotune::tuner {
namespace {

/// The trials that launch the same code in the same way, which one run measures together.
struct Alike {
  Candidate candidate;
  std::vector<Point> points;
};

class EnergyStage {
 public:
  explicit EnergyStage(const Run& run) : run_(run) {}

  /// A slower launch uses less energy only at a lower power, and no kernel takes under half the power of
  /// another that computes the same.
  void measure_fastest() {
    constexpr std::size_t kMost = 24;
    const bool all = run_.options.strategy == StrategyKind::exhaustive;
    double least_energy = HUGE_VAL, least_watts = HUGE_VAL;
    for (const Point& point : run_.trials.ranking()) {
      const Trial& trial = trial_at(point);
      const bool promising =
          all || (groups_.size() < kMost && *trial.time_ms * least_watts / 2 <= least_energy);
      const bool wanted = run_.options.field.empty() ? promising : contains(run_.options.field, trial.config);
      if (!(wanted && !objective().excludes(trial)) && point != run_.space.default_point()) continue;
      add(point);
      if (!trial.energy_mj || objective().excludes(trial)) continue;
      least_energy = std::min(least_energy, *trial.energy_mj);
      least_watts = std::min(least_watts, *trial.energy_mj / trial.sustained_ms.value());
    }
  }

  /// The GPU warms up meanwhile, and then takes more power. So the leaders run once more, in the other order.
  void measure_leaders_again() {
    constexpr std::size_t kLeaders = 4;
    constexpr double kNear = 1.04;
    const std::vector<Point> standings = run_.trials.standings();
    std::vector<const Alike*> leaders;
    for (const Point& point : standings)
      if (const auto group =
              std::ranges::find(groups_, point, [](const Alike& one) { return one.points[0]; });
          group != groups_.end() && leaders.size() < kLeaders &&
          objective().score(trial_at(point)) <= kNear * objective().score(trial_at(standings[0])).value())
        leaders.push_back(&*group);
    std::ranges::sort(leaders, std::greater());
    if (leaders.size() > 1) std::ranges::for_each(leaders, [&](const Alike* group) { measure(*group); });
  }

 private:
  [[nodiscard]] const Objective& objective() const { return run_.binding.spec().objective; }
  [[nodiscard]] const Trial& trial_at(const Point& point) const { return run_.trials.by_point().at(point); }

  void add(const Point& point) {
    Candidate candidate = run_.candidate(trial_at(point).config);
    const std::string print = fingerprint(run_.binding, candidate);
    const auto [entry, added] = by_fingerprint_.try_emplace(print, groups_.size());
    if (!added && !print.empty()) {
      groups_[entry->second].points.push_back(point);
      return share(trial_at(groups_[entry->second].points[0]), point);
    }
    groups_.push_back({std::move(candidate), {point}});
    if (!trial_at(point).energy_mj) measure(groups_.back());
  }

  /// A second run is averaged with the first.
  void measure(const Alike& group) {
    const Trial before = trial_at(group.points[0]);
    Trial trial = before;
    run_.judge.sustain(group.candidate, trial);
    if (trial.ok() && before.energy_mj) {
      trial.energy_mj = (trial.energy_mj.value() + *before.energy_mj) / 2;
      trial.sustained_ms = (trial.sustained_ms.value() + before.sustained_ms.value()) / 2;
    }
    for (const Point& point : group.points) share(trial, point);
    run_.options.progress(
        {run_.trials.by_point().size(), run_.trials.by_point().size(), trial.time_ms, true});
  }

  void share(const Trial& measured, const Point& point) {
    Trial trial = trial_at(point);
    trial.energy_mj = measured.energy_mj;
    trial.sustained_ms = measured.sustained_ms;
    trial.accident = measured.accident;
    if (!measured.ok()) trial.fail(measured.status, measured.reason);
    run_.trials.record(point, std::move(trial));
  }

  const Run& run_;
  std::vector<Alike> groups_;
  std::map<std::string, std::size_t> by_fingerprint_;
};

}  // namespace

void measure_energy(const Run& run) {
  const Turns::Turn turn = run.judge.gpu().take_turn();
  EnergyStage stage(run);
  stage.measure_fastest();
  stage.measure_leaders_again();
}

}  // namespace autotune::tuner
