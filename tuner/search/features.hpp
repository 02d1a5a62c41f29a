#pragma once

#include <unordered_map>

#include "tuner/search/strategy.hpp"

namespace autotune::tuner {

/// Describes points by numbers that tend to matter to a GPU, judged from the values alone and never from
/// names.
///
/// For each dimension: a value's magnitude, its identity, its largest power-of-two factor and whether it is a
/// power of two. For pairs of dimensions: their product, as in threads a block or elements a tile.
class Features {
 public:
  Features(const Space& space, const std::vector<Prior>& priors);

  struct Column {
    bool identity = false;  ///< Only whether two values are equal matters.
    double weight = 1;      ///< How much it is expected to matter, before any trial.
  };

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// A number for each column, spanning about 0 to 1. With priors, the last is `expectation`.
  [[nodiscard]] std::vector<float> of(const Point& point) const;

  /// How many of its values are no powers of two, in dimensions that have some. Hardware favours those.
  [[nodiscard]] double oddness(const Point& point) const;

  /// How many moves to a next greater or lesser value lead from `a` to `b`, in whatever order they are
  /// listed.
  [[nodiscard]] int steps(const Point& a, const Point& b) const;

  /// The points that the priors rate best, the best first.
  [[nodiscard]] const std::vector<Point>& favourites() const { return favourites_; }

 private:
  struct Term {
    std::size_t dimension;
    std::vector<float> by_value;
  };

  void add_column(std::vector<Term> terms, Column column);
  void add_dimension(std::size_t index, const Dimension& dimension, std::vector<Term>& magnitudes);
  void rate_priors(const Space& space, const std::vector<Prior>& priors);

  /// What the priors say of a point's speed, from 0 to 1.
  [[nodiscard]] float expectation(const Point& point) const;

  std::vector<Column> columns_;
  std::vector<std::vector<Term>> terms_;  ///< A column is the sum of its terms.
  std::vector<Term> odd_;
  std::vector<std::vector<int>> ranks_;  ///< Of each dimension's values.
  std::map<Point, float> rated_;
  std::vector<std::pair<Point, float>> landmarks_;  ///< A sample of those, from which to judge the unrated.
  std::vector<Point> favourites_;
};

}  // namespace autotune::tuner
