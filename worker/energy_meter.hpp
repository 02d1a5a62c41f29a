#pragma once

#include <thread>

#include "worker/graph_meter.hpp"

namespace autotune::tuner {

/// Replays a graph for long enough to read the GPU's power from NVML's counter of energy.
///
/// The counter moves in steps. The moment at which it moves is known far better than a step is long, so the
/// power is the slope through those moments, and a run lasts a few steps.
class EnergyMeter : public GraphMeter {
 public:
  explicit EnergyMeter(const Tools& tools) : GraphMeter(tools), nvml_(tools.nvml), step_ms_(measure_step()) {}

  /// It waits for the GPU.
  void queue(std::size_t sample, const Work& work) override {
    GraphMeter::queue(sample, work);
    const auto replays_for = [this, each = wait_for(sample)](double milliseconds) {
      return [this, count = std::ceil(milliseconds / each)](CUstream /*stream*/) {
        for (std::int64_t i = 0; i < static_cast<std::int64_t>(count); ++i) replay();
        return count;
      };
    };
    std::vector<Move> moves;
    std::jthread watcher(
        [&](const std::stop_token& stop) { watch(moves, [&] { return stop.stop_requested(); }); });
    // Power and clocks take a while to settle, and the counter lags behind them.
    replays_for(std::max(kSettlingMs, kSettlingSteps * step_ms_))(nullptr);
    double replays = 0;
    queue_between_events(sample, [&](CUstream stream) {
      replays = replays_for(std::max(kWindowMs, kWindowSteps * step_ms_))(stream);
    });
    const double length = wait_for(sample), end = now_ms();
    watcher = {};
    std::erase_if(moves, [&](const Move& move) { return move.ms < end - length || move.ms > end; });
    if (moves.size() < 2)
      fail_environment("NVML's counter of energy stood still for {:.0f} ms of work", length);
    if (sample == 0) metrics_.clear();
    metrics_[kTimeMetric].push_back(length / (replays * count_));
    metrics_[kEnergyMetric].push_back(watts_through(moves) * metrics_[kTimeMetric].back());
  }

  [[nodiscard]] Metrics read(std::size_t /*samples*/) const override { return metrics_; }

 private:
  static constexpr double kSettlingMs = 300, kSettlingSteps = 3, kWindowMs = 400, kWindowSteps = 6;

  /// A moment at which the counter moved, and its value from then on.
  struct Move {
    double ms;
    double millijoules;
  };

  static double now_ms() { return 1e3 * Seconds(Clock::now().time_since_epoch()).count(); }

  void watch(std::vector<Move>& moves, const std::function<bool()>& done) const {
    for (Move last{now_ms(), nvml_.millijoules().value_or(0)}; !done();) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      const double asked = now_ms(), value = nvml_.millijoules().value_or(last.millijoules),
                   at = (asked + now_ms()) / 2;
      if (value != last.millijoules) moves.push_back({(last.ms + at) / 2, value});
      last = {at, value};
    }
  }

  [[nodiscard]] double measure_step() const {
    constexpr std::size_t kMoves = 4;
    constexpr double kPatienceMs = 3000;
    if (!nvml_.millijoules())
      fail_environment(
          "the energy meter needs NVML (libnvidia-ml.so.1) and a whole GPU that counts its energy, which a "
          "MIG instance is not");
    std::vector<Move> moves;
    watch(moves, [&, start = now_ms()] { return moves.size() == kMoves || now_ms() > start + kPatienceMs; });
    if (moves.size() < 2)
      fail_environment("NVML's counter of energy did not move for {:.0f} ms", kPatienceMs);
    return (moves.back().ms - moves.front().ms) / static_cast<double>(moves.size() - 1);
  }

  /// By least squares.
  static double watts_through(const std::vector<Move>& moves) {
    double middle = 0, rise = 0, run = 0;
    for (const Move& move : moves) middle += move.ms / static_cast<double>(moves.size());
    for (const Move& move : moves) {
      rise += (move.ms - middle) * (move.millijoules - moves[0].millijoules);
      run += (move.ms - middle) * (move.ms - middle);
    }
    return rise / run;
  }

  const Nvml& nvml_;
  double step_ms_;
  Metrics metrics_;
};

}  // namespace autotune::tuner
