#include "worker/sibling.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "tuner/measure/process.hpp"
#include "tuner/measure/protocol.hpp"

namespace autotune::tuner {

bool fork_sibling() {
  const auto [socket, errors] = receive_descriptors(kWorkerSocket);
  // The C library's fork cannot make a sibling. Its handlers are not missed, since the only other thread of a
  // compiler sleeps and holds no lock.
  if (syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) != 0) return false;
  setpgid(0, 0);
  dup2(socket.get(), kWorkerSocket);
  dup2(errors.get(), STDERR_FILENO);
  return true;
}

}  // namespace autotune::tuner
