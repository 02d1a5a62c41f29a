#include <algorithm>

#include "tuner/measure/pipeline.hpp"

namespace autotune::tuner {

void Ledger::open(const Space& space, bool resume) {
  trials_.clear();
  if (!resume) return store_.clear_trials(key_);
  for (Trial& trial : from_records(spec_, store_.trials(key_))) {
    // A failed compile is cached under the compiler's own key, and a deadline may have changed since.
    const bool settled = trial.status != Status::compile_error && trial.status != Status::compile_timeout &&
                         trial.status != Status::timeout;
    if (const auto point = space.find(trial.config); point && settled)
      trials_.emplace(*point, std::move(trial));
  }
  if (ranking().empty())
    return open(space, false);  // Nothing to build on, so whatever failed is tried again.
  store_.keep_trials(key_);
}

void Ledger::record(const Point& point, Trial trial) {
  const auto earlier = trials_.find(point);
  trial.at_seconds = earlier != trials_.end() ? earlier->second.at_seconds : seconds_since(start_);
  store_.put_trial(key_, to_record(spec_, trial));
  trials_.insert_or_assign(point, std::move(trial));
}

std::vector<Point> Ledger::ranking() const {
  std::vector<std::pair<double, Point>> timed;
  for (const auto& [point, trial] : trials_)
    if (trial.ok()) timed.emplace_back(*trial.time_ms, point);
  std::sort(timed.begin(), timed.end());
  std::vector<Point> points;
  points.reserve(timed.size());
  for (auto& entry : timed) points.push_back(std::move(entry.second));
  return points;
}

}  // namespace autotune::tuner
