#pragma once

#include <set>
#include <string>

#include "base/fail.hpp"
#include "base/mutex.hpp"

namespace autotune {

/// Lets one warning through for each subject. Thread-safe.
class WarnOnce {
 public:
  /// A warning whose handler throws does not count.
  void operator()(const Warn& warn, const std::string& subject, const std::string& message) {
    if (const Lock lock(mutex_); !subjects_.insert(subject).second) return;
    try {
      warn(message);
    } catch (...) {
      const Lock lock(mutex_);
      subjects_.erase(subject);
      throw;
    }
  }

 private:
  Mutex mutex_;
  std::set<std::string> subjects_ GUARDED_BY(mutex_);
};

}  // namespace autotune
