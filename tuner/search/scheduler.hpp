#pragma once

#include <map>

#include "tuner/search/strategy.hpp"

namespace autotune::tuner {

/// Compilers and one GPU, real or replayed. Each call returns at once, and its outcome reaches the Scheduler
/// later.
class Machine {
 public:
  virtual ~Machine() = default;

  /// The milliseconds since the run began.
  [[nodiscard]] virtual double elapsed() const = 0;

  /// Whether one more compile would start soon.
  [[nodiscard]] virtual bool has_room() const = 0;

  /// This ends in Scheduler::built, or in Scheduler::finish if the point cannot run.
  virtual void compile(const Point& point) = 0;

  /// Stops the compile of `point`, of which nothing more is heard.
  virtual void cancel(const Point& point) = 0;

  /// This ends in Scheduler::finish.
  virtual void time(const Point& point) = 0;
};

/// Keeps a Machine busy with what a Strategy chooses, and says when the search is over.
class Scheduler {
 public:
  /// While compiles run, `advance` must be called at least this often.
  static constexpr double kTickMs = 50;

  Scheduler(Strategy& strategy, Machine& machine) : strategy_(strategy), machine_(machine) {}

  /// Takes only so many more points from the strategy.
  void limit(std::size_t trials) { trials_left_ = trials; }

  /// Tries `point` whatever the strategy thinks of it. The first such point reaches the GPU before all
  /// others, since it may be the reference.
  void require(const Point& point);

  void built(const Point& point, const Build& build);
  void finish(const Point& point, const Observation& observation);

  /// Starts and stops what is due. Returns false once there is nothing left to wait for.
  bool advance();

  /// Whether the strategy, and not the count of trials, has ended the search.
  [[nodiscard]] bool converged() const { return exhausted_; }

  [[nodiscard]] std::optional<double> best_ms() const { return best_ms_; }

 private:
  void start(const Point& point);
  void feed_gpu();
  void kill_hopeless();
  void feed_compilers();

  Strategy& strategy_;
  Machine& machine_;
  std::size_t trials_left_ = SIZE_MAX;
  std::vector<Point> required_;        ///< Those that have not finished.
  std::optional<Point> opener_;        ///< The first of them, until it has gone to the GPU or has failed.
  std::map<Point, double> compiling_;  ///< With the time at which each began.
  std::vector<Point> waiting_;
  std::size_t on_gpu_ = 0;
  std::optional<double> best_ms_;
  bool exhausted_ = false;
};

}  // namespace autotune::tuner
