#include "tuner/tune/recheck.hpp"

#include "tuner/measure/rules.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::tuner {
namespace {

/// Asks for the given points, and no others.
class Shortlist : public Strategy {
 public:
  explicit Shortlist(const std::vector<Point>& points) : left_(points.rbegin(), points.rend()) {}

  std::optional<Point> ask() override {
    if (left_.empty()) return std::nullopt;
    Point next = std::move(left_.back());
    left_.pop_back();
    return next;
  }
  void claim(const Point& point) override { std::erase(left_, point); }
  void tell(const Point& /*point*/, const Observation& /*observation*/) override {}

 private:
  std::vector<Point> left_;
};

std::optional<cache::WinnerRecord> predecessor(History& history, const Binding& binding) {
  const Program& program = history.program();
  const cache::TuningKey key = program.tuning_key(binding);
  std::optional<cache::WinnerRecord> latest;
  for (const cache::WinnerRecord& winner : history.winners_near(binding.sizes())) {
    if (winner.space != program.space() || winner.objective != program.spec().objective.name()) continue;
    if (winner.key == key) return std::nullopt;
    cache::TuningKey upgraded = winner.key;
    upgraded.driver = key.driver;
    const bool sound = winner.coverage != cache::Coverage::budget && !winner.under_load && !winner.throttled;
    if (upgraded == key && sound && (!latest || winner.created >= latest->created)) latest = winner;
  }
  return latest;
}

}  // namespace

std::vector<Point> earlier_finalists(History& history, const Binding& binding, const Space& space,
                                     const TuneOptions& options) {
  const Program& program = history.program();
  if (!options.warming || options.force || program.spec().objective.versus) return {};
  const auto earlier = predecessor(history, binding);
  const auto config = earlier ? parse_config(program.spec(), earlier->config) : std::nullopt;
  const auto winner = config ? space.find(*config) : std::nullopt;
  if (!winner) return {};

  std::multimap<double, Point> rivals;
  for (const Trial& trial : history.trials(earlier->key))
    if (const auto point = space.find(trial.config); point && point != winner && trial.time_ms)
      rivals.emplace(*trial.time_ms, *point);
  // A winner that had no close rival gets two all the same, or it could not be seen to have slowed down.
  std::vector<Point> finalists{*winner};
  for (const auto& [time, point] : rivals)
    if (finalists.size() < 3 || is_finalist(finalists.size(), time, earlier->time_ms))
      finalists.push_back(point);
  const bool searching = history.trials(program.tuning_key(binding)).size() > finalists.size() + 1;
  return searching ? std::vector<Point>() : finalists;
}

FinalsOutcome time_only(const Run& run, const std::vector<Point>& points, Workload workload) {
  Shortlist shortlist(points);
  search(run, shortlist, std::move(workload));
  run.transaction.commit();
  return hold_finals(run);
}

FinalsOutcome recheck(const Run& run, const std::vector<Point>& finalists, Workload workload) {
  FinalsOutcome finals = time_only(run, finalists, std::move(workload));

  std::vector<double> times;
  for (const Point& point : finalists) {
    const auto trial = run.trials.by_point().find(point);
    if (trial == run.trials.by_point().end() || !trial->second.ok()) return {};
    times.push_back(*trial->second.time_ms);
  }
  // The default configuration runs too, and may have overtaken them all.
  const bool among = contains(finalists, finals.winner);
  return among && keeps_order(times) ? finals : FinalsOutcome();
}

}  // namespace autotune::tuner
