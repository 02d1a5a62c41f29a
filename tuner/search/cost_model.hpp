#pragma once

#include "tuner/search/space.hpp"

namespace autotune::tuner {

/// Predicts how long a point takes to compile, as a product with one factor for each of its values. Until it
/// has learned otherwise, it takes small whole numbers for counts of unrolled work, so that greater ones cost
/// more.
class CostModel {
 public:
  explicit CostModel(const Space& space);

  void add(const Point& point, double ms);

  /// In milliseconds. Before anything was added, only the ratios mean something.
  [[nodiscard]] double predict(const Point& point) const;

  [[nodiscard]] bool knows_nothing() const { return log_costs_.empty(); }

 private:
  /// What one dimension adds to the logarithm of the cost: a power of the value, and a rest for each value.
  struct Effect {
    std::vector<double>
        magnitudes;  ///< The logarithms of the values, around their mean; 0 for other than numbers.
    double expected_slope = 0;
    double slope = 0;
    std::vector<double> rests;
  };

  [[nodiscard]] double log_cost(const Point& point) const;
  void refit();

  std::vector<Effect> effects_;
  double mean_ = 0;
  double least_ms_ = 0, most_ms_ = 0;
  std::vector<std::pair<Point, double>> log_costs_;
  std::size_t fitted_ = 0;
};

}  // namespace autotune::tuner
