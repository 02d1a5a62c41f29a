#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "base/environment.hpp"

namespace autotune::tuner {

struct CheckupItem {
  enum class State { ok, warning, failed };

  std::string subject;  ///< "worker", "driver", "gpu", "nvrtc", "headers", "test kernel" or "cache".
  State state = State::ok;
  std::string detail;  ///< What was found; for trouble, its cause and its remedy.
};

/// Tries each thing that tuning needs, and runs a kernel on every GPU. It changes nothing.
std::vector<CheckupItem> check_up(const Environment& environment, const std::stop_token& stop);

}  // namespace autotune::tuner
