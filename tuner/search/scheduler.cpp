#include "tuner/search/scheduler.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"

namespace autotune::tuner {

void Scheduler::require(const Point& point) {
  if (required_.empty()) opener_ = point;
  required_.push_back(point);
  strategy_.claim(point);
  start(point);
}

void Scheduler::start(const Point& point) {
  compiling_.emplace(point, machine_.elapsed());
  machine_.compile(point);
}

void Scheduler::built(const Point& point, const Build& build) {
  // The point may have waited for a compiler or a precompiled header. So have those that came after it.
  const double asked = compiling_.extract(point).mapped(), began = machine_.elapsed() - build.cost;
  for (auto& other : compiling_)
    if (other.second >= asked) other.second = std::max(other.second, began);
  waiting_.push_back(point);
  strategy_.note(point, build);
}

void Scheduler::finish(const Point& point, const Observation& observation) {
  if (compiling_.erase(point) == 0) --on_gpu_;
  std::erase(required_, point);
  if (point == opener_) opener_.reset();
  if (observation.time) best_ms_ = std::min(*observation.time, best_ms_.value_or(HUGE_VAL));
  strategy_.tell(point, observation);
}

void Scheduler::feed_gpu() {
  // A queue keeps the GPU busy while the strategy thinks. Long kernels need none, and are better chosen late.
  const double ms = best_ms_.value_or(0);  // Until one is timed, a kernel counts as short.
  const std::size_t depth = ms < 1 ? 6 : ms < 20 ? 2 : 1;
  while (on_gpu_ < depth && !waiting_.empty() && !(opener_ && compiling_.contains(*opener_))) {
    auto next = opener_ ? std::ranges::find(waiting_, *std::exchange(opener_, std::nullopt))
                        : std::ranges::find_first_of(waiting_, required_);
    if (next == waiting_.end()) {
      const std::optional<std::size_t> picked = strategy_.pick(waiting_);
      if (!picked) return;
      next = waiting_.begin() + static_cast<std::ptrdiff_t>(*picked);
    }
    ++on_gpu_;
    machine_.time(*next);
    waiting_.erase(next);
  }
}

void Scheduler::kill_hopeless() {
  const double now = machine_.elapsed();
  std::erase_if(compiling_, [&](const auto& entry) {
    const auto& [point, began] = entry;
    if (contains(required_, point) || !strategy_.give_up(point, now - began)) return false;
    machine_.cancel(point);
    return true;
  });
}

void Scheduler::feed_compilers() {
  constexpr std::size_t kMostWaiting = 256;  // Each holds a binary.
  exhausted_ = false;
  while (trials_left_ > 0 && machine_.has_room() && waiting_.size() < kMostWaiting) {
    const std::optional<Point> point = strategy_.ask();
    exhausted_ = !point;
    if (exhausted_) return;
    --trials_left_;
    start(*point);
  }
}

bool Scheduler::advance() {
  strategy_.review();
  feed_gpu();
  kill_hopeless();
  feed_compilers();
  if (on_gpu_ > 0 || !required_.empty()) return true;
  exhausted_ |= strategy_.converged();
  return !compiling_.empty() && !strategy_.converged();
}

}  // namespace autotune::tuner
