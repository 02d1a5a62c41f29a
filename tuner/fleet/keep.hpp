#pragma once

#include "tuner/fleet/jobs.hpp"

// A warmed cache must stand alone, so it gets a copy of what was read from the caches under it.
namespace autotune::tuner {

/// The kernels of `jobs`, and the counts of their uses where the cache has none of its own.
void keep_requests(const Environment& environment, const std::vector<Job>& jobs, const Warn& warn);

/// The trials from which a search of `job` on `device` is about to resume. Its first new one would hide them.
void keep_trials(const Environment& environment, const Job& job, const jit::Device& device, const Warn& warn);

/// The winner of `job` on `device`, with its trials and its binary. False if no cache has that binary.
bool keep_winner(const Environment& environment, const Job& job, const jit::Device& device, const Warn& warn);

/// The binaries of `configs` that were compiled for the architecture of `device`.
void keep_binaries(const Environment& environment, const Job& job, const jit::Device& device,
                   const std::vector<Config>& configs, const Warn& warn);

}  // namespace autotune::tuner
