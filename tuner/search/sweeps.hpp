#pragma once

#include <set>
#include <unordered_map>

#include "tuner/search/cost_model.hpp"
#include "tuner/search/strategy.hpp"

// The strategies that ignore the times.
namespace autotune::tuner {

/// Draws random points without repeats. Its memory grows with the draws, and not with the space.
class RandomOrder : public Strategy {
 public:
  RandomOrder(const Space& space, std::uint64_t seed) : space_(space), random_(seed) {}

  std::optional<Point> ask() override;
  void claim(const Point& point) override { taken_.insert(point); }
  void tell(const Point& /*point*/, const Observation& /*observation*/) override {}

 private:
  std::optional<Point> next();

  const Space& space_;
  Random random_;
  std::set<Point> taken_;
  std::uint64_t drawn_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> swapped_;  ///< The swaps of a lazy Fisher-Yates shuffle.
};

/// Gives every point, in an order that keeps the run short.
///
/// A random order mixes variants that are slow to compile with those that are slow to run, which keeps both
/// the compilers and the GPU busy, and finds a good time early, against which slow variants are dropped. But
/// a long compile at the very end would leave all other cores idle, so the costs are learned, and near the
/// end the costliest points go first.
class ExhaustiveOrder : public Strategy {
 public:
  ExhaustiveOrder(const Space& space, const StrategyOptions& options);

  std::optional<Point> ask() override;
  void claim(const Point& point) override;
  void tell(const Point& point, const Observation& observation) override;

 private:
  RandomOrder order_;
  std::size_t width_;
  std::vector<Point> upcoming_;
  CostModel costs_;
};

}  // namespace autotune::tuner
