#pragma once

#include <memory>
#include <string_view>

#include "tuner/search/space.hpp"

namespace autotune::tuner {

/// What a trial taught.
struct Observation {
  std::optional<double> time;  ///< In milliseconds; empty if it failed.
  double cost = 0;             ///< Milliseconds that it took to prepare; 0 if that is unknown.
};

/// Chooses what to try. It knows nothing of GPUs, and many points may be out at once.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// A point that was neither asked nor claimed before. Empty if it has none until more is told; the search
  /// is over when that happens with no point out.
  virtual std::optional<Point> ask() = 0;

  /// The caller tries `point` of its own accord, or has done so, and will tell it.
  virtual void claim(const Point& point) = 0;

  virtual void tell(const Point& point, const Observation& observation) = 0;

  /// How many points may wait to be measured. One that learns chooses better if few do.
  [[nodiscard]] virtual std::size_t backlog() const { return 256; }

  /// Whether it expects nothing more, even of the points that are out, so that the caller need not wait for
  /// them.
  [[nodiscard]] virtual bool converged() const { return false; }
};

enum class StrategyKind { automatic, exhaustive, random };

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
