#pragma once

#include <autotune/autotune.hpp>

#include "bench/batches.hpp"

namespace autotune::bench {

/// Times a launch with two tensor maps and a workspace, beside one that encodes its maps by hand and has its
/// workspace ready. The buffers of `host` must have 30,000 elements, and its GPU tensor maps.
void compare_launches_with_maps(const Application& host, const Session& session, const fs::path& folder);

}  // namespace autotune::bench
