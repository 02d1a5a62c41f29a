#include "tuner/results/clocked_run.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "tuner/measure/race.hpp"
#include "tuner/measure/rules.hpp"
#include "tuner/search/scheduler.hpp"

namespace autotune::tuner {
namespace {

class RecordedMachine final : public Machine {
 public:
  RecordedMachine(const Recording& recording, Strategy& strategy, std::size_t jobs)
      : recording_(recording), jobs_(jobs), scheduler_(strategy, *this) {}

  ClockedRun run(const Point& baseline, const std::stop_token& stop) {
    scheduler_.require(baseline);
    while (scheduler_.advance()) {
      if (stop.stop_requested()) fail_cancelled();
      const auto next = events_.begin();
      // Ticks grow with the run, so that an absurd compile time cannot take for ever to play.
      now_ = std::min(next->first, now_ + std::max(Scheduler::kTickMs, now_ / 200));
      if (now_ == next->first) deliver(events_.extract(next).mapped());
    }
    if (times_.empty()) return {{}, now_ / 1e3, trials_};
    hold_finals(baseline);
    return {std::ranges::min(times_), now_ / 1e3, trials_};
  }

  [[nodiscard]] double elapsed() const override { return now_; }
  [[nodiscard]] bool has_room() const override { return compiling_ < jobs_; }

  void compile(const Point& point) override {
    ++compiling_;
    events_.emplace(now_ + recorded(point).cost, Event{point, false});
  }

  void cancel(const Point& point) override {
    --compiling_;
    std::erase_if(events_, [&](const auto& event) { return event.second.point == point; });
  }

  void time(const Point& point) override {
    const double ms = *recorded(point).time;
    const int as_reference = times_.empty() ? 1 : 0;
    const int launches = as_reference + 1 + further_launches(ms, times_.empty() ? ms : best_ms_);
    gpu_free_at_ = std::max(gpu_free_at_, now_) + launches * ms;
    best_ms_ = std::min(best_ms_, times_.emplace_back(ms));
    events_.emplace(gpu_free_at_, Event{point, true});
  }

 private:
  /// The end of a compile, or of a point's launches.
  struct Event {
    Point point;
    bool on_gpu = false;
  };

  [[nodiscard]] const Observation& recorded(const Point& point) const {
    return recording_.measurements.at(point);
  }

  void deliver(const Event& event) {
    const Observation& observation = recorded(event.point);
    if (!event.on_gpu) --compiling_;
    if (!event.on_gpu && observation.time) return scheduler_.built(event.point, {observation.cost});
    ++trials_;
    scheduler_.finish(event.point, observation);
  }

  void hold_finals(const Point& baseline) {
    std::ranges::sort(times_);
    std::vector<Runner> runners;
    for (std::size_t rank = 0; rank < times_.size() && is_finalist(rank, times_[rank], best_ms_); ++rank)
      runners.push_back({times_[rank]});
    if (const auto& time = recorded(baseline).time; time > runners.back().time)
      runners.push_back({time, false});
    const auto launch = [&](std::size_t index, int launches) {
      now_ += launches * *runners[index].time;
      return runners[index].time;
    };
    race(runners, launch, [this, start = now_] { return now_ - start; });
  }

  const Recording& recording_;
  std::size_t jobs_;
  Scheduler scheduler_;
  std::multimap<double, Event> events_;  ///< By the time at which each is due.
  double now_ = 0;
  double gpu_free_at_ = 0;
  std::size_t compiling_ = 0;
  std::size_t trials_ = 0;
  std::vector<double> times_;
  double best_ms_ = HUGE_VAL;
};

}  // namespace

ClockedRun play_clocked(const Recording& recording, const Space& space, Strategy& strategy, std::size_t jobs,
                        const std::stop_token& stop) {
  return RecordedMachine(recording, strategy, jobs).run(space.default_point(), stop);
}

}  // namespace autotune::tuner
