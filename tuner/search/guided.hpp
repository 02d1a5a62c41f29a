#pragma once

#include "tuner/search/outlook.hpp"
#include "tuner/search/sweeps.hpp"

namespace autotune::tuner {

/// Model-guided search. After a few scattered points it takes the one with the greatest expected improvement,
/// and when little is expected anywhere, it tries the neighbours of the best and stops. Without a budget to
/// spend, it passes over hopeless points, and also stops when it sees no others.
class Guided : public Strategy {
 public:
  Guided(const Space& space, const StrategyOptions& options);

  std::optional<Point> ask() override;
  void claim(const Point& point) override;
  void tell(const Point& point, const Observation& observation) override;
  [[nodiscard]] std::size_t backlog() const override { return 16; }
  [[nodiscard]] bool converged() const override { return converged_; }

 private:
  struct Rated {
    double gain = 0;  ///< The expected improvement, as a share of the best speed.
    Point point;
  };

  std::optional<Point> choose();
  std::optional<Point> opening();
  std::optional<Point> step_aside();
  std::optional<Point> choose_contender(std::optional<Point> aside, const std::vector<Rated>& rated);
  bool rival_is_out();
  /// `hope` is the greatest gain that the model expects.
  [[nodiscard]] bool has_stalled(double hope) const;
  void refit();
  [[nodiscard]] std::vector<Rated> rate(const std::vector<Point>& points) const;
  std::vector<Rated> shortlist();
  void add_neighbours(const Point& centre, std::vector<Point>& points);
  void add_mutants(const Point& centre, std::size_t count, std::vector<Point>& points);

  const Space& space_;
  bool budgeted_;
  Random random_;
  RandomOrder scatter_;
  Features features_;
  Model model_;
  Outlook outlook_;

  std::set<Point> taken_;
  std::set<Point> out_;
  Told told_;
  std::size_t fitted_ = 0;
  std::size_t improved_at_ = 0;  ///< How many were told when the best last moved by much.
  double compile_ms_ = 0;
  double run_ms_ = 0;
  std::vector<Point> promising_;  ///< The runners-up of the last choice.
  bool converged_ = false;
};

}  // namespace autotune::tuner
