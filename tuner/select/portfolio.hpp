// Chooses few configurations for many problems. It works on plain numbers.
#pragma once

#include "tuner/problem/objective.hpp"

namespace autotune::tuner {

/// For each configuration and each problem, its score over that of the problem's best. It is infinite where
/// the configuration cannot serve the problem.
using Ratios = std::vector<std::vector<double>>;

/// The indices of the configurations that `objective` asks for: the best by its fold, or the fewest that are
/// within its loss at every problem, and of those the set with the least worst loss. Empty if there are none.
std::vector<std::size_t> choose_portfolio(const Ratios& ratios, const std::vector<double>& weights,
                                          const Objective& objective);

/// Up to `most` configurations among which that choice is likely to be, where the ratios are only estimates.
std::vector<std::size_t> shortlist_for_portfolio(Ratios ratios, const std::vector<double>& weights,
                                                 const Objective& objective, std::size_t most);

}  // namespace autotune::tuner
