#pragma once

#include <boost/core/noncopyable.hpp>
#include <cerrno>
#include <csignal>

namespace autotune {

/// Blocks and discards a signal that a failed write raises, so that the write returns an error and does not
/// kill the process. SIGXFSZ is for a write past `ulimit -f`, and SIGPIPE for a pipe that nobody reads.
class BlockedSignal : boost::noncopyable {
 public:
  explicit BlockedSignal(int number) : number_(number) {
    sigemptyset(&signal_);
    sigaddset(&signal_, number_);
    pthread_sigmask(SIG_BLOCK, &signal_, &earlier_);
  }
  ~BlockedSignal() {
    if (sigismember(&earlier_, number_) != 0) return;
    const int error = errno;
    const timespec no_wait{};
    sigtimedwait(&signal_, nullptr, &no_wait);
    pthread_sigmask(SIG_UNBLOCK, &signal_, nullptr);
    errno = error;
  }

 private:
  int number_;
  sigset_t signal_{};
  sigset_t earlier_{};
};

}  // namespace autotune
