#pragma once

#include "tuner/check/checker.hpp"

namespace autotune::tuner {

/// Why `config` must not run at the own case of `checker`, by the checks that are known; null if none says
/// so.
const Check* known_failure(Checker& checker, const Config& config);

struct CoverOptions {
  std::optional<fs::path> sanitizer;
  std::stop_token stop;
  bool thorough = false;  ///< Probes that will most likely fault are made too.
};

struct Cover {
  /// The first of the candidates that is right at the own case, and then its fallbacks.
  std::vector<Config> configs;
  std::vector<std::pair<Config, Check>> rejected;  ///< Faster candidates, and what each failed.
  std::vector<std::string> notes;
};

/// Finds how far the first right one of `candidates` is right, and then the fastest of the others for each
/// kind of launch that it cannot serve. `candidates` are by time, the fastest first. What is found is stored.
Cover cover(Checker& checker, const std::vector<Config>& candidates, const CoverOptions& options);

}  // namespace autotune::tuner
