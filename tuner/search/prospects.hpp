#pragma once

#include "tuner/search/candidates.hpp"
#include "tuner/search/cost_model.hpp"
#include "tuner/search/twins.hpp"

namespace autotune::tuner {

/// A point that has no result yet, and what the models expect of it.
struct Prospect {
  enum class Stage { fresh, compiling, waiting, timing };

  Stage stage = Stage::fresh;
  double compiled_for = 0;  ///< The milliseconds for which its compile has run.
  Build build;              ///< Known once it waits.

  std::size_t index = 0;  ///< Its place in the forecast.
  double speed = 0;       ///< As a share of the best.
  double deviation = 0;   ///< That of `speed`, whatever the pending points may show.
  double favour = 1;      ///< The factor on its gain for what the model of speeds does not see.
  double compile_ms = 0;
  double run_ms = 0;
  bool beside_leader = false;  ///< It is one step from one of the few fastest trials.
  bool likely_twin = false;    ///< It is expected to compile to code that has been seen.

  /// A compile that has outlasted its prediction is expected to go on in proportion.
  [[nodiscard]] double compile_ms_left() const;
};

/// The trials of a search, its pending points, and the fresh points that look worth trying. It rates the last
/// two kinds by models of the first.
class Prospects {
 public:
  Prospects(const Space& space, const StrategyOptions& options);

  /// The point is being compiled.
  void take(const Point& point);
  void note(const Point& point, const Build& build);
  /// Returns false if the result is no news, since the same code had a result before.
  bool tell(const Point& point, const Observation& observation);
  /// The point's compile was killed, so it is fresh again.
  void withdraw(const Point& point);

  /// Brings the ratings up to date. Returns false if there are too few trials for any.
  bool rate(Random& random);

  [[nodiscard]] const std::map<Point, Prospect>& all() const { return prospects_; }
  [[nodiscard]] Prospect& at(const Point& point) { return prospects_.at(point); }
  [[nodiscard]] std::size_t count(Prospect::Stage stage) const;

  /// By what share the point is expected to improve on the best. Times have rare, sharp optima that a
  /// Gaussian process underrates, so `optimism` widens its deviation.
  [[nodiscard]] double gain(const Prospect& prospect, double optimism) const {
    return gain_at(prospect, optimism * prospect.deviation);
  }

  /// As `gain`, less what the points that are being compiled or timed will show anyway.
  [[nodiscard]] double further_gain(const Prospect& prospect, double optimism) const {
    return gain_at(prospect, optimism * forecast_->deviation(prospect.index));
  }

  /// Whether its code has a result already, so that it needs no time on the GPU.
  [[nodiscard]] bool is_twin(const Prospect& prospect) const {
    return told_codes_.contains(prospect.build.code);
  }

  [[nodiscard]] const RankedTrials& trials() const { return trials_; }
  [[nodiscard]] const std::set<Point>& taken() const { return taken_; }
  [[nodiscard]] const std::set<Point>& around_best() const { return surroundings_; }
  [[nodiscard]] const Features& features() const { return features_; }
  [[nodiscard]] const CostModel& costs() const { return costs_; }

 private:
  void renew_fresh(Random& random);
  [[nodiscard]] double gain_at(const Prospect& prospect, double deviation) const;

  const Space& space_;
  double roughness_;    ///< How much the errors of its predictions widen every deviation.
  double beside_best_;  ///< The factor on the gain of a point that is one step from the best.
  Features features_;
  GaussianProcess speeds_;
  Handicaps handicaps_;
  CostModel costs_;
  Twins twins_;

  RankedTrials trials_;
  Build best_build_;
  Point surrounded_;  ///< The best, when `surroundings_` were last found.
  std::set<Point> surroundings_;
  double squared_surprise_ = 0;  ///< A running mean of the squared errors of the predicted speeds.
  std::set<std::string> told_codes_;
  std::set<Point> taken_;  ///< The trials and the pending points.
  std::map<Point, Prospect> prospects_;
  std::optional<GaussianProcess::Forecast> forecast_;  ///< Empty while the ratings are out of date.
  std::size_t fitted_ = 0;                             ///< How many trials there were at the last fit.
};

}  // namespace autotune::tuner
