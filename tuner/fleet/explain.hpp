#pragma once

#include "tuner/measure/tuning.hpp"
#include "tuner/results/ranking.hpp"

namespace autotune::tuner {

/// A stored entry that a launch could not take as its own.
struct NearMiss {
  std::string entry;                           ///< "winner" or "binary".
  std::string config;                          ///< As JSON.
  std::vector<cache::Difference> differences;  ///< Of its key from the one that was wanted.
};

/// What a launch would run, and why.
struct Explanation {
  Work work = Work::some;
  std::optional<Proposal> choice;  ///< Empty if there is no work, or nothing fits.
  bool has_binary = false;
  std::vector<Trial> passed_over;  ///< What ranks above the choice, but cannot run here.
  std::vector<NearMiss> near_misses;
};

/// Follows a launch's own ranking. It compiles what the caches lack, to know what fits, but stores nothing.
Explanation explain(const Program& program, const Binding& binding, const Environment& environment,
                    const Warn& warn, const std::stop_token& stop);

}  // namespace autotune::tuner
