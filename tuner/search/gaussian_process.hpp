#pragma once

#include <memory>

#include "tuner/search/features.hpp"

namespace autotune::tuner {

/// Predicts a number for any point from the numbers that are known for some. It learns from them how much
/// each of the Features matters.
class GaussianProcess {
 public:
  /// With `trend`, the numbers are also expected to rise with the last feature. `features` must outlive this.
  GaussianProcess(const Features& features, bool trend);
  ~GaussianProcess();

  /// Learns a target for each point. Each of the `steps` refines the weights of the features.
  void fit(const std::vector<Point>& points, const std::vector<double>& targets, int steps);

  struct Prediction {
    double mean = 0;
    double deviation = 0;
  };

  [[nodiscard]] std::vector<Prediction> predict(const std::vector<Point>& points) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autotune::tuner
