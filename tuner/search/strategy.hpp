#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "tuner/search/space.hpp"

namespace autotune::tuner {

/// The result of one trial, as a strategy sees it.
struct Observation {
  std::optional<double> time;  ///< In milliseconds; empty if it failed.
  double cost = 0;             ///< The milliseconds that it took to compile, or 0 if that is unknown.
};

/// What compiling a point has shown, before it is timed.
struct Build {
  double cost = 0;   ///< As in Observation.
  std::string code;  ///< It is the same for points that run the same code in the same way; empty if unknown.
  double occupancy = 0;  ///< 0 if unknown.
  bool spills = false;
};

/// Chooses which points to try, and knows nothing of GPUs. A point is pending from `ask` or `claim` until
/// `tell`, and many may be pending at once. The other calls have defaults, under which every point that was
/// asked for is compiled and timed, in order.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Returns a point that was neither asked for nor claimed before, or nothing if it must be told more first.
  /// The search is over when it returns nothing while no point is being compiled or timed.
  virtual std::optional<Point> ask() = 0;

  /// The caller tries `point` of its own accord, or has done so, and will tell it.
  virtual void claim(const Point& point) = 0;

  virtual void tell(const Point& point, const Observation& observation) = 0;

  /// Draws the conclusions from what it was told, on which `give_up` and `converged` rest.
  virtual void review() {}

  /// A pending point is compiled, and waits for the GPU.
  virtual void note(const Point& /*point*/, const Build& /*build*/) {}

  /// Which of the `waiting` points, of which the oldest is first, the GPU is to time next. It returns nothing
  /// if none is worth the time for now.
  virtual std::optional<std::size_t> pick(const std::vector<Point>& /*waiting*/) { return 0; }

  /// Whether to kill a compile that has run for `ms`. That point is then no longer pending, and is never
  /// told.
  virtual bool give_up(const Point& /*point*/, double /*ms*/) { return false; }

  /// Whether it expects no further gain, even from the pending points, so that the caller need not wait for
  /// them.
  [[nodiscard]] virtual bool converged() const { return false; }
};

enum class StrategyKind { automatic, exhaustive, random };

/// The names are in the order of StrategyKind.
inline std::vector<std::string> strategy_names() { return {"auto", "exhaustive", "random"}; }

/// Throws an input Error for an unknown name.
StrategyKind strategy_named(std::string_view name);

/// Trials from elsewhere: another problem size, driver or GPU. Only the ratios of its times matter, and its
/// points may break this space's constraints.
using Prior = std::vector<std::pair<Point, Observation>>;

/// What the spec says of a point's launch, before it is compiled.
struct LaunchFacts {
  double threads = 0;  ///< In a block; 0 if unknown.
  double waves = 0;    ///< The blocks for each multiprocessor; 0 if unknown.
  double shared = 0;   ///< The share of a multiprocessor's shared memory that a block asks for.
  bool fits = true;
};

struct StrategyOptions {
  StrategyKind kind = StrategyKind::automatic;
  std::uint64_t seed = 0;
  std::size_t width = 1;  ///< How many points the caller works on at once.
  bool budgeted = false;  ///< The caller stops at a count or a time of its own.
  std::vector<Prior> priors;
  std::optional<std::size_t> trials;  ///< The count at which the caller stops, if it has one.
  std::function<LaunchFacts(const Point&)> launch_of;  ///< Empty if launches are unknown.
  /// The time in which the GPU's memory could move the kernel's bytes at its peak rate; 0 if unknown.
  double floor_ms = 0;
};

/// The space must outlive the strategy.
std::unique_ptr<Strategy> make_strategy(const Space& space, const StrategyOptions& options);

}  // namespace autotune::tuner
