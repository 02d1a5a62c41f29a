#pragma once

#include <memory>
#include <string_view>

#include "tuner/search/space.hpp"

namespace autotune::tuner {

/// The result of one trial, as a strategy sees it.
struct Observation {
  std::optional<double> time;  ///< In milliseconds; empty if it failed.
  double cost = 0;             ///< The milliseconds that it took to compile, or 0 if that is unknown.
};

/// Chooses which points to try, and knows nothing of GPUs. A point is pending from `ask` or `claim` until
/// `tell`, and many may be pending at once.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Returns a point that was neither asked for nor claimed before, or nothing if it must be told more first.
  /// The search is over when it returns nothing while no point is pending.
  virtual std::optional<Point> ask() = 0;

  /// The caller tries `point` of its own accord, or has done so, and will tell it.
  virtual void claim(const Point& point) = 0;

  virtual void tell(const Point& point, const Observation& observation) = 0;

  /// How many points may wait to be measured. A strategy that learns chooses better if few do.
  [[nodiscard]] virtual std::size_t backlog() const { return 256; }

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

struct StrategyOptions {
  StrategyKind kind = StrategyKind::automatic;
  std::uint64_t seed = 0;
  std::size_t width = 1;  ///< How many points the caller works on at once.
  bool budgeted = false;  ///< The caller stops at a count or a time of its own.
  std::vector<Prior> priors;
};

/// The space must outlive the strategy.
std::unique_ptr<Strategy> make_strategy(const Space& space, const StrategyOptions& options);

}  // namespace autotune::tuner
