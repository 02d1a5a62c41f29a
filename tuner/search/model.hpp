#pragma once

#include <memory>

#include "tuner/search/features.hpp"

namespace autotune::tuner {

/// A Gaussian process over Features, which learns from the data how much each column matters.
class Model {
 public:
  using Rows = std::vector<std::vector<float>>;

  /// With `trend`, targets are also expected to rise with the last column.
  Model(const std::vector<Features::Column>& columns, bool trend);
  ~Model();

  /// A target for each row. Each of `steps` refines the columns' weights.
  void fit(const Rows& rows, const std::vector<double>& targets, int steps);

  struct Belief {
    double mean = 0;
    double deviation = 0;
  };

  [[nodiscard]] std::vector<Belief> predict(const Rows& rows) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace autotune::tuner
