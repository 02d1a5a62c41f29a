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

  /// Learns a target for each point, in place of earlier ones. Each call also refines the weights of the
  /// features.
  void fit(const std::vector<Point>& points, const std::vector<double>& targets);

  /// What is expected of some points. It is valid until the next `fit`.
  class Forecast {
   public:
    Forecast(const GaussianProcess& process, const std::vector<Point>& points);
    ~Forecast();

    [[nodiscard]] double mean(std::size_t index) const;
    [[nodiscard]] double deviation(std::size_t index) const;

    /// Narrows the deviations by what the number of one point will show, once it is known.
    void await(std::size_t index);

   private:
    struct Numbers;
    std::unique_ptr<Numbers> numbers_;
  };

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autotune::tuner
