#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/log.hpp"

namespace autotune {

class WarnOnce;

/// Everything that autotune takes from environment variables. An empty path means "search".
struct Environment {
  fs::path cache;                       ///< Empty where there is no home folder to put one in.
  std::vector<fs::path> shared_caches;  ///< Read where `cache` has no answer, in order, and never written.
  fs::path driver;
  fs::path nvrtc;
  fs::path nvcc;  ///< "none" for none.
  fs::path worker;
  fs::path sanitizer;  ///< "none" for none.
  std::string mode;
  std::string objective;
  bool tune_under_mps = false;
  std::vector<fs::path> toolkits;  ///< Roots of CUDA installations that the user named.
  std::optional<std::string> visible_devices;
  std::int64_t cache_limit = std::int64_t{1} << 30;  ///< In bytes, of the binaries in `cache`.
  std::shared_ptr<WarnOnce> warn_once;  ///< Shared by copies, so that all their Stores warn of a file once.
  std::string log_setting;              ///< The value of AUTOTUNE_LOG.
  Log log;                              ///< It is off until cache::open_log has applied `log_setting`.

  /// Throws an input Error for a value that makes no sense.
  static Environment read();
};

/// The value of an environment variable; empty if it is not set.
std::string variable(const char* name);

}  // namespace autotune
