#pragma once

#include <mutex>
#include <set>
#include <string>

#include "base/fail.hpp"

namespace autotune {

/// Lets one warning through for each subject. Thread-safe.
class WarnOnce {
 public:
  /// A warning whose handler throws does not count.
  void operator()(const Warn& warn, const std::string& subject, const std::string& message) {
    if (const std::lock_guard lock(mutex_); !subjects_.insert(subject).second) return;
    try {
      warn(message);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      subjects_.erase(subject);
      throw;
    }
  }

 private:
  std::mutex mutex_;
  std::set<std::string> subjects_;
};

}  // namespace autotune
