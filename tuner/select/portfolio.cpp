#include "tuner/select/portfolio.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <utility>

#include "base/lists.hpp"

namespace autotune::tuner {
namespace {

using Served = std::bitset<kMaxShapes>;
using Indices = std::vector<std::size_t>;

/// Finds the fewest configurations that together serve all problems within a ratio.
class SetCover {
 public:
  SetCover(const Ratios& ratios, std::size_t problems, double limit)
      : problems_(problems), servers_(problems) {
    for (const std::vector<double>& row : ratios) {
      Served& served = served_.emplace_back();
      for (std::size_t p = 0; p < problems; ++p)
        if ((served[p] = row[p] <= limit)) servers_[p].push_back(served_.size() - 1);
    }
  }

  /// Takes the one that serves most of the rest, again and again. It leaves out problems that none serves.
  [[nodiscard]] Indices greedy() const {
    Indices chosen;
    for (Served done;;) {
      const auto best =
          std::ranges::max_element(served_, {}, [&](const Served& one) { return (one & ~done).count(); });
      if (best == served_.end() || (*best & ~done).none()) return chosen;
      done |= *best;
      chosen.push_back(static_cast<std::size_t>(best - served_.begin()));
    }
  }

  /// Empty if it finds no such set of `most`, within a bounded search.
  Indices of_at_most(std::size_t most) {
    steps_ = 100'000;
    Indices chosen;
    return extend(chosen, {}, most) ? chosen : Indices();
  }

  [[nodiscard]] bool possible() const { return std::ranges::none_of(servers_, &Indices::empty); }

 private:
  /// One of the servers of each problem must be chosen, so it branches on the problem that has the fewest.
  bool extend(Indices& chosen, const Served& done, std::size_t most) {
    const Indices* fewest = nullptr;
    for (std::size_t p = 0; p < problems_; ++p)
      if (!done[p] && (fewest == nullptr || servers_[p].size() < fewest->size())) fewest = &servers_[p];
    if (fewest == nullptr) return true;
    if (chosen.size() == most || steps_-- <= 0) return false;
    for (const std::size_t server : *fewest) {
      chosen.push_back(server);
      if (extend(chosen, done | served_[server], most)) return true;
      chosen.pop_back();
    }
    return false;
  }

  std::size_t problems_;
  std::vector<Served> served_;    ///< By configuration.
  std::vector<Indices> servers_;  ///< By problem.
  int steps_ = 0;
};

Indices fewest_within(const Ratios& ratios, std::size_t problems, double loss) {
  constexpr int kHalvings = 8;
  SetCover cover(ratios, problems, 1 + loss);
  if (!cover.possible()) return {};
  Indices best = cover.greedy();
  for (Indices fewer; best.size() > 1 && !(fewer = cover.of_at_most(best.size() - 1)).empty();) best = fewer;
  double low = 0;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = (low + loss) / 2;
    Indices tighter = SetCover(ratios, problems, 1 + middle).of_at_most(best.size());
    (tighter.empty() ? low : loss) = middle;
    if (!tighter.empty()) best = std::move(tighter);
  }
  return best;
}

/// One configuration's ratios as one. Under the worst, a weight scales the share that a problem loses.
double folded(const std::vector<double>& ratios, const std::vector<double>& weights, Fold fold) {
  const double heaviest = std::ranges::max(weights);
  double worst = 0, logarithms = 0, total = 0;
  for (std::size_t p = 0; p < ratios.size(); ++p) {
    worst = std::max(worst, (ratios[p] - 1) * weights[p] / heaviest);
    logarithms += std::log(ratios[p]) * (weights[p] / heaviest);
    total += weights[p] / heaviest;
  }
  return fold == Fold::worst ? 1 + worst : std::exp(logarithms / total);
}

Indices best_folded(const Ratios& ratios, const std::vector<double>& weights, Fold fold, std::size_t most) {
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t i = 0; i < ratios.size(); ++i)
    if (const double ratio = folded(ratios[i], weights, fold); std::isfinite(ratio))
      ranked.emplace_back(ratio, i);
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), most));
  return mapped(ranked, [](const auto& entry) { return entry.second; });
}

}  // namespace

Indices choose_portfolio(const Ratios& ratios, const std::vector<double>& weights,
                         const Objective& objective) {
  return objective.loss ? fewest_within(ratios, weights.size(), *objective.loss)
                        : best_folded(ratios, weights, objective.fold.value(), 1);
}

/// The estimates are noisy, so sets are taken at looser limits too, and then again without those taken.
Indices shortlist_for_portfolio(Ratios ratios, const std::vector<double>& weights, const Objective& objective,
                                std::size_t most) {
  if (!objective.loss) return best_folded(ratios, weights, objective.fold.value(), most);
  constexpr std::size_t kLeadersOfASet = 4;
  Indices list;
  for (std::size_t before = SIZE_MAX;
       std::exchange(before, list.size()) != list.size() && list.size() < most;) {
    for (const double slack : {0.0, 0.015, 0.04}) {
      Indices set = SetCover(ratios, weights.size(), 1 + *objective.loss + slack).greedy();
      set.resize(std::min(set.size(), list.empty() ? most : kLeadersOfASet));
      for (const std::size_t index : set)
        if (!contains(list, index) && list.size() < most) list.push_back(index);
    }
    for (const std::size_t index : list) std::ranges::fill(ratios[index], HUGE_VAL);
  }
  return list;
}

}  // namespace autotune::tuner
