// Two ways to hurt a cache. Each prints what it did, and throws if anything that was acknowledged is lost.
#pragma once

#include <cstdint>

#include "base/files.hpp"

namespace autotune::bench {

/// Runs `processes` on one cache, and `kills` times replaces one of them that it has killed at a random
/// moment.
void kill_writers(const fs::path& folder, int processes, int kills, std::uint32_t seed);

/// Tunes `spec` again and again, with a fault at one write of the run in each `stride`, and so at all if that
/// is 1.
void fail_writes(const fs::path& folder, const std::string& spec, int stride, std::uint32_t seed);

/// Throws unless `cache verify` would pass.
void require_intact(const fs::path& cache);

}  // namespace autotune::bench
