#include "base/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/fail.hpp"
#include "base/files.hpp"

namespace autotune {

// posix_spawn, unlike a fork, neither copies the page tables of a large host nor runs its fork handlers.
pid_t spawn(std::vector<std::string> command, int socket, int errors) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  // A kernel's printf must not reach the host's output.
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  if (socket >= 0) {
    posix_spawn_file_actions_adddup2(&files, socket, kWorkerSocket);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  } else {
    posix_spawn_file_actions_adddup2(&files, errors, STDOUT_FILENO);
  }
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // A process group of its own keeps the terminal's Ctrl-C from looking like a crashed variant.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  const std::string& name = command.front();
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t pid = 0;
  const int error = posix_spawn(&pid, name.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    fail_environment("cannot start {}{}: {}", socket >= 0 ? "the worker " : "", name, std::strerror(error));
  return pid;
}

std::string output_of(const std::vector<std::string>& command, Seconds limit, const std::stop_token& stop) {
  const MemoryFile output;
  const auto start = Clock::now();
  const pid_t pid = spawn(command, -1, output.descriptor());
  while (waitpid(pid, nullptr, WNOHANG) == 0) {
    if (stop.stop_requested() || seconds_since(start) > limit.count()) kill(-pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (stop.stop_requested()) fail_cancelled();
  std::string text(std::size_t{1} << 20, '\0');
  text.resize(static_cast<std::size_t>(
      std::max<ssize_t>(pread(output.descriptor(), text.data(), text.size(), 0), 0)));
  return text;
}

}  // namespace autotune
