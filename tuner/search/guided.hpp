#pragma once

#include "tuner/search/stopping.hpp"
#include "tuner/search/sweeps.hpp"

namespace autotune::tuner {

/// The strategy "auto". After a few scattered points, it spends the compilers and the GPU on the points that
/// promise the most gain for each second. Under a count of trials, only the gain matters.
class GuidedStrategy : public Strategy {
 public:
  GuidedStrategy(const Space& space, const StrategyOptions& options);

  std::optional<Point> ask() override;
  void claim(const Point& point) override;
  void tell(const Point& point, const Observation& observation) override;
  void review() override;
  void note(const Point& point, const Build& build) override { prospects_.note(point, build); }
  std::optional<std::size_t> pick(const std::vector<Point>& waiting) override;
  bool give_up(const Point& point, double ms) override;
  [[nodiscard]] bool converged() const override { return converged_; }

 private:
  std::optional<Point> choose_opening();
  std::optional<Point> choose_by_merit();
  [[nodiscard]] double optimism(std::size_t turn) const;
  [[nodiscard]] double merit(const Prospect& prospect) const;
  [[nodiscard]] int urgency(const Point& point, const Prospect& prospect) const;
  [[nodiscard]] bool is_supplied() const;

  const Space& space_;
  std::size_t width_;
  bool budgeted_;
  std::optional<std::size_t> most_trials_;
  Random random_;
  RandomOrder random_order_;
  Prospects prospects_;
  StoppingRule stopping_;
  std::set<Point> killed_;  ///< They may be asked for again, and are then not given up again.

  // These hold as of the last `review`.
  bool rated_ = false;
  double fresh_merit_ = 0;  ///< That of the best fresh point.
  bool converged_ = false;
};

}  // namespace autotune::tuner
