#pragma once

#include "tuner/check/checker.hpp"

namespace autotune::tuner {

/// NVIDIA's compute-sanitizer: the one that `environment` names, or else one on the path or in a toolkit.
/// Empty if there is none, or none is wanted.
std::optional<fs::path> find_sanitizer(const Environment& environment);

/// Runs `config` under each of the tools that it has not had, at small cases that it has passed, and logs
/// what they find. What they find in the default too is no worse than the default, and is only noted. Returns
/// the notes, which also tell of a tool that could not run.
std::vector<std::string> sanitize(Checker& checker, const Config& config, const fs::path& sanitizer,
                                  const std::stop_token& stop);

}  // namespace autotune::tuner
