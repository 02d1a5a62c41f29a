#pragma once

#include "tuner/select/selector.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::tuner {

/// A stored entry that a launch could not take as its own.
struct NearMiss {
  std::string entry;                           ///< "winner" or "binary".
  std::string config;                          ///< As JSON.
  std::vector<cache::Difference> differences;  ///< Of its key from the one that was wanted.
};

/// A configuration that ranks above the choice, but cannot run here.
struct PassedOver {
  Config config;
  std::string status;  ///< That of a trial, or "unchecked" or "vetoed".
  std::string reason;
  std::optional<GuardReport> guard;
};

/// What a launch would run, and why.
struct Explanation {
  Work work = Work::some;
  std::optional<Proposal> choice;  ///< Empty if there is no work, or nothing fits.
  bool has_binary = false;
  std::optional<GuardReport> guard;  ///< Of the choice.
  bool untuned = false;              ///< The class has no exact winner.
  bool miss = false;                 ///< It is untuned, or no check covers its first winner here.
  std::vector<PassedOver> passed_over;
  std::vector<NearMiss> near_misses;
};

/// Follows a launch's own Selector. It compiles what the caches lack, to know what fits, but stores nothing.
Explanation explain(const Program& program, const jit::Device& device, const Case& at,
                    const Environment& environment, const Warn& warn, const std::stop_token& stop);

}  // namespace autotune::tuner
