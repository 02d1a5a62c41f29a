#pragma once

#include "tuner/search/model.hpp"

namespace autotune::tuner {

/// What a search has been told, the fastest first and the failures last.
using Told = std::vector<std::pair<Point, Observation>>;

/// How many of them have a time.
std::size_t count_timed(const Told& told);

/// Those of the first `count` that a Model should learn from. Its cost grows with the cube of its data, so of
/// many it gets the best and a spread of the rest.
std::vector<const Told::value_type*> modelled(const Told& told, std::size_t count);

/// A second opinion on points, from a model of the times as they are. The search's own model counts all slow
/// points alike, so it cannot tell a long shot from a hopeless one. It also shuns the neighbours of failures,
/// though the best is often just short of a limit.
class Outlook {
 public:
  explicit Outlook(const Features& features) : features_(features), model_(features.columns(), false) {}

  struct Contender {
    Point point;
    double lead = 0;  ///< Over the best time, in standard deviations; mostly below 0.
  };

  /// Those of `points` that could still beat the best, in the same order. With too little told to judge by,
  /// that is all of them, with equal leads.
  std::vector<Contender> contenders(const Told& told, std::vector<Point> points);

 private:
  void refit(const Told& told, std::size_t timed);

  const Features& features_;
  Model model_;
  std::size_t fitted_ = 0;
};

}  // namespace autotune::tuner
