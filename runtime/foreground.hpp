#pragma once

#include <functional>

#include "base/mailbox.hpp"

namespace autotune::runtime {

/// Runs work on a thread of its own while the application's thread waits. That thread is then free to run the
/// application's functions, and one that throws can stop the work at once. It serves one run.
class Foreground : boost::noncopyable {
 public:
  /// `pulse` runs on this thread every 20 ms, until `work` has ended. This throws what either has thrown.
  void run(const std::function<void(const std::stop_token&)>& work, const std::function<void()>& pulse);

  /// Runs a function of the application here and now.
  void call(const std::function<void()>& function);

  /// From a thread of the work, has the waiting thread `call` a function. Throws a cancelled Error if that
  /// throws.
  void ask(const std::function<void()>& function);

  /// Whether this thread is inside `call`.
  static bool is_calling() { return depth() > 0; }

  /// Whether what was thrown came from the application.
  [[nodiscard]] bool interrupted() const { return interrupted_; }

 private:
  static int& depth();

  Mailbox<std::function<void()>> requests_;
  std::stop_source stop_;
  bool interrupted_ = false;
};

}  // namespace autotune::runtime
