#include "tuner/search/strategy.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "tuner/search/guided.hpp"

namespace autotune::tuner {

StrategyKind strategy_named(std::string_view name) {
  const std::vector<std::string> names = strategy_names();
  if (const auto kind = position_in<StrategyKind>(names, lower_case(name))) return *kind;
  fail_input("unknown strategy '{}'{}", name, suggestion(name, names));
}

std::unique_ptr<Strategy> make_strategy(const Space& space, const StrategyOptions& options) {
  constexpr std::uint64_t kSmallSpace = 64;
  const bool small = space.size() && *space.size() <= (options.budgeted ? 1 : kSmallSpace);
  if (options.kind == StrategyKind::automatic && !small)
    return std::make_unique<GuidedStrategy>(space, options);
  constexpr std::uint64_t kMaxSweep = 1'000'000;
  const bool sweepable = space.size() && *space.size() <= kMaxSweep;
  if (!sweepable && !options.budgeted)
    fail_input("the space has more than {} configurations, too many to try them all; give a --budget",
               kMaxSweep);
  if (options.kind == StrategyKind::random || options.budgeted)
    return std::make_unique<RandomOrder>(space, options.seed);
  return std::make_unique<ExhaustiveOrder>(space, options);
}

}  // namespace autotune::tuner
