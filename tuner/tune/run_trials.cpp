#include <algorithm>

#include "tuner/problem/json_values.hpp"
#include "tuner/tune/pipeline.hpp"

namespace autotune::tuner {

void RunTrials::open(const Space& space, bool resume, std::set<std::string> superseded) {
  superseded_ = std::move(superseded);
  for (Trial& trial : logbook_.history().trials(key_)) {
    const auto point = space.find(trial.config);
    if (!point) continue;  // It belongs to another space.
    // A failed compile is cached under the compiler's own key, and a deadline may have changed since. A trial
    // of format 1 has no error.
    const bool settled = trial.status != Status::compile_error && trial.status != Status::compile_timeout &&
                         trial.status != Status::timeout &&
                         (!trial.ok() || trial.error || spec().objective.versus != Metric::error);
    if (std::string config = config_key(spec(), trial.config);
        !resume || trial.data != data_ || superseded_.contains(config))
      superseded_.insert(std::move(config));
    else if (trial.accident)
      unjudged_.push_back(*point);
    else if (settled)
      trials_.emplace(*point, std::move(trial));
  }
  has_right_trial_ = !ranking().empty();
  if (has_right_trial_) return;
  forget();  // There is nothing to build on, so whatever failed is tried again.
  trials_.clear();
}

bool RunTrials::has_new_accident() const {
  return std::ranges::any_of(
      trials_, [&](const auto& entry) { return entry.second.accident && !contains(unjudged_, entry.first); });
}

void RunTrials::remove_superseded() {
  for (const cache::WinnerRecord& winner : store_.winners().at(key_))
    if (winner.objective != spec().objective.name()) superseded_.erase(winner.config);
  store_.trials().remove(key_, {superseded_.begin(), superseded_.end()});
  superseded_.clear();
}

void RunTrials::forget() {
  std::vector<std::string> configs =
      mapped(trials_, [&](const auto& entry) { return config_key(spec(), entry.second.config); });
  store_.trials().remove(key_, std::move(configs));
}

void RunTrials::record(const Point& point, Trial trial) {
  const auto earlier = trials_.find(point);
  trial.at_seconds = earlier != trials_.end() ? earlier->second.at_seconds : seconds_since(start_);
  trial.data = data_;
  trial.ended = Seconds(std::chrono::system_clock::now().time_since_epoch()).count();
  const cache::TrialRecord stored = to_record(spec(), trial);
  if (superseded_.erase(stored.config) > 0) store_.trials().remove(key_, {stored.config});
  store_.trials().put(key_, stored);
  if (const Log& log = store_.log())
    log("tried {} ({}) at {}: {}: {}", spec().name, config_text(spec(), trial.config), key_.problem,
        stored.status, trial.time_ms ? fmt::format("{:.4g} ms", *trial.time_ms) : trial.reason);
  if (trial.convicted) unreported_failures_.push_back(trial);
  has_right_trial_ |= trial.ok();
  if (has_right_trial_) add_failures_as_checks();
  trials_.insert_or_assign(point, std::move(trial));
}

void RunTrials::add_failures_as_checks() {
  for (const Trial& trial : std::exchange(unreported_failures_, {}))
    logbook_.add(trial.config, {own_, Method::search, data_, trial.status, trial.reason});
}

void RunTrials::add_passes_as_checks() {
  for (const auto& entry : trials_)
    if (entry.second.ok()) logbook_.add(entry.second.config, {own_, Method::search, data_, Status::ok});
}

std::vector<Point> RunTrials::ranking() const {
  std::vector<std::pair<double, Point>> timed;
  for (const auto& [point, trial] : trials_)
    if (trial.ok()) timed.emplace_back(*trial.time_ms, point);
  std::ranges::sort(timed);
  return mapped(timed, [](auto& entry) { return std::move(entry.second); });
}

std::vector<Point> RunTrials::standings() const {
  const std::vector<Point> points = ranking();
  const auto facts =
      mapped(points, [&](const Point& point) -> const cache::TrialFacts* { return &trials_.at(point); });
  return mapped(spec().objective.standings(facts), [&](std::size_t index) { return points[index]; });
}

}  // namespace autotune::tuner
