#pragma once

#include <map>

#include "tuner/search/strategy.hpp"

namespace autotune::tuner {

/// Describes a point by numbers that tend to matter to a GPU. They come from the values and the launch, and
/// never from the parameters' names. Each dimension gives its value's magnitude, its identity, its largest
/// power-of-two factor and whether it is a power of two. Pairs of dimensions give their product, such as the
/// elements of a tile. The launch gives its threads, its waves and its shared memory.
class Features {
 public:
  Features(const Space& space, const StrategyOptions& options);

  struct Column {
    bool categorical = false;  ///< Only whether two values are equal matters.
    double weight = 1;         ///< How much it is expected to matter, before any trial.
  };

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// Returns a number for each column, with a span of about 1. With priors, the last is `prior_speed`.
  [[nodiscard]] std::vector<float> of(const Point& point) const;

  /// Counts the ways in which a point goes against what hardware favours: large values that are not powers of
  /// two, blocks that are small, large or end in part of a warp, and grids that leave multiprocessors idle.
  [[nodiscard]] double oddness(const Point& point) const;

  [[nodiscard]] const LaunchFacts& launch_of(const Point& point) const;

  /// Counts the moves to a next greater or lesser value that lead from `a` to `b`, in whatever order the
  /// values are listed.
  [[nodiscard]] int steps(const Point& a, const Point& b) const;

  /// Returns the points that are fastest in the priors, the fastest first.
  [[nodiscard]] const std::vector<Point>& priors_best() const { return priors_best_; }

 private:
  /// A number for each value of one dimension.
  struct Term {
    std::size_t dimension;
    std::vector<float> by_value;
  };

  void add_column(std::vector<Term> terms, Column column);
  void add_dimension(std::size_t index, const Dimension& dimension, std::vector<Term>& magnitudes);
  void rate_priors(const Space& space, const std::vector<Prior>& priors);

  /// What the priors say of a point's speed, from 0 to 1.
  [[nodiscard]] float prior_speed(const Point& point) const;

  std::function<LaunchFacts(const Point&)> launch_of_;
  mutable std::map<Point, LaunchFacts> launches_;  ///< What `launch_of_` has said lately.
  std::vector<Column> columns_;
  std::vector<std::vector<Term>> terms_;  ///< A column is the sum of its terms.
  std::vector<Term> non_powers_;
  std::vector<std::vector<int>> ranks_;  ///< For each dimension, the place of each value in rising order.
  std::map<Point, float> prior_speeds_;
  std::vector<std::pair<Point, float>> prior_sample_;  ///< It serves to judge points that no prior has.
  std::vector<Point> priors_best_;
};

}  // namespace autotune::tuner
