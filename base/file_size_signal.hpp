#pragma once

#include <cerrno>
#include <csignal>

namespace autotune {

/// While this lives, a write of this thread past `ulimit -f` fails with EFBIG, and does not kill the process.
class NoFileSizeSignal {
 public:
  NoFileSizeSignal() {
    sigemptyset(&signal_);
    sigaddset(&signal_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signal_, &earlier_);
  }
  NoFileSizeSignal(const NoFileSizeSignal&) = delete;
  NoFileSizeSignal& operator=(const NoFileSizeSignal&) = delete;
  ~NoFileSizeSignal() {
    if (sigismember(&earlier_, SIGXFSZ) != 0) return;
    const int error = errno;
    const timespec no_wait{};
    sigtimedwait(&signal_, nullptr, &no_wait);
    pthread_sigmask(SIG_UNBLOCK, &signal_, nullptr);
    errno = error;
  }

 private:
  sigset_t signal_{};
  sigset_t earlier_{};
};

}  // namespace autotune
