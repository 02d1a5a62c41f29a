#pragma once

#include "tuner/search/sweeps.hpp"
#include "tuner/search/time_model.hpp"

namespace autotune::tuner {

/// The strategy "auto". After a few scattered points, it chooses the point whose speed a model expects to
/// improve most on the best. Without a budget it also passes over points that cannot win, and ends the search
/// when it sees no others, or when little is expected anywhere and the best point's neighbours have been
/// tried.
class GuidedStrategy : public Strategy {
 public:
  GuidedStrategy(const Space& space, const StrategyOptions& options);

  std::optional<Point> ask() override;
  void claim(const Point& point) override;
  void tell(const Point& point, const Observation& observation) override;
  [[nodiscard]] std::size_t backlog() const override { return 16; }
  [[nodiscard]] bool converged() const override { return converged_; }

 private:
  struct RatedPoint {
    double gain = 0;  ///< The expected improvement, as a share of the best speed.
    Point point;
  };

  std::optional<Point> choose();
  std::optional<Point> choose_opening();
  std::optional<Point> choose_near_fastest();
  std::optional<Point> choose_contender(std::optional<Point> nearby, const std::vector<RatedPoint>& rated);
  bool rival_is_pending();
  /// `best_gain` is the greatest gain that the model expects of any point.
  [[nodiscard]] bool has_stalled(double best_gain) const;
  void refit();
  [[nodiscard]] std::vector<RatedPoint> rate(const std::vector<Point>& points) const;
  std::vector<RatedPoint> shortlist();
  void add_neighbours(const Point& centre, std::vector<Point>& points);
  void add_mutants(const Point& centre, std::size_t count, std::vector<Point>& points);

  const Space& space_;
  bool budgeted_;
  Random random_;
  RandomOrder random_order_;
  Features features_;
  GaussianProcess speed_model_;
  TimeModel time_model_;

  std::set<Point> taken_;    ///< All points that were asked for or claimed.
  std::set<Point> pending_;  ///< Those of them that have not been told yet.
  RankedTrials trials_;
  std::size_t fitted_ = 0;       ///< How many trials there were at the last fit.
  std::size_t improved_at_ = 0;  ///< How many trials there were when the best last improved by 1%.
  double compile_ms_ = 0;
  double run_ms_ = 0;
  std::vector<Point> runners_up_;  ///< The points that came next in the last shortlist.
  bool converged_ = false;
};

}  // namespace autotune::tuner
