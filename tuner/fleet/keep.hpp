#pragma once

#include "cache/store.hpp"
#include "tuner/fleet/jobs.hpp"

// A warmed cache must stand alone, so it gets a copy of what was read from the caches under it.
namespace autotune::tuner {

/// Copies the kernels of `jobs`, and the counts of their uses where the cache has none of its own.
void keep_requests(Environment environment, const std::vector<Job>& jobs, const Warn& warn);

/// Copies the winner of `job` on `device`, its trials, the kernel's checks, and the binaries of the winner,
/// its fallbacks and the default. Returns the configurations whose binary no cache has.
std::vector<Config> keep_winner(cache::Store& store, const Job& job, const jit::Device& device);

/// Copies the binaries of `configs` that were compiled for the architecture of `device`.
void keep_binaries(cache::Store& store, const Job& job, const jit::Device& device,
                   const std::vector<Config>& configs);

}  // namespace autotune::tuner
