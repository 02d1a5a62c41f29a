#pragma once

#include "tuner/measure/workload.hpp"
#include "tuner/search/strategy.hpp"

// What a search can know of a problem before anything is compiled.
namespace autotune::tuner {

/// For StrategyOptions::launch_of.
LaunchFacts launch_facts(const Binding& binding, const Config& config);

/// For StrategyOptions::floor_ms, from the spec's `bytes`.
double memory_floor_ms(const Binding& binding, const Workload& workload);

}  // namespace autotune::tuner
