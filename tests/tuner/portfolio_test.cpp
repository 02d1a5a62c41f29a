#include "tuner/select/portfolio.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace autotune::tuner {
namespace {

std::vector<std::size_t> sorted_choice(const Ratios& ratios, const Objective& objective,
                                       std::vector<double> weights = {}) {
  weights.resize(ratios[0].size(), 1);
  std::vector<std::size_t> chosen = choose_portfolio(ratios, weights, objective);
  std::ranges::sort(chosen);
  return chosen;
}

TEST(Portfolio, TheFoldAndTheWeightsDecide) {
  const Ratios ratios{{1, 1, 1.5}, {1.2, 1.2, 1.2}, {2, 2, 1}, {1, 1, HUGE_VAL}};
  EXPECT_EQ(sorted_choice(ratios, {.fold = Fold::geomean}), std::vector<std::size_t>{0});
  EXPECT_EQ(sorted_choice(ratios, {.fold = Fold::worst}), std::vector<std::size_t>{1});
  EXPECT_EQ(sorted_choice(ratios, {.fold = Fold::geomean}, {1, 1, 20}), std::vector<std::size_t>{2});
  EXPECT_EQ(sorted_choice(ratios, {.fold = Fold::worst}, {10, 10, 1}), std::vector<std::size_t>{0});
  EXPECT_TRUE(sorted_choice({{1, HUGE_VAL}, {HUGE_VAL, 1}}, {.fold = Fold::geomean}).empty());
}

TEST(Portfolio, TheSetIsTheSmallestWhereTheGreedyOneIsNot) {
  const Ratios ratios{{1, 1, 9, 1, 1, 9},
                      {1.02, 1.02, 1, 9, 9, 9},
                      {9, 9, 9, 1.02, 1.02, 1},
                      {1.01, 1.01, 1.01, 9, 9, 9},
                      {9, 9, 9, 1.01, 1.01, 1.01}};
  EXPECT_EQ(sorted_choice(ratios, {.loss = 0.03}), (std::vector<std::size_t>{3, 4}));
  EXPECT_EQ(sorted_choice(ratios, {.loss = 0}), (std::vector<std::size_t>{0, 1, 2}));
}

}  // namespace
}  // namespace autotune::tuner
