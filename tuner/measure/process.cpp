#include "tuner/measure/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "tuner/measure/protocol.hpp"

namespace autotune::tuner {
namespace {

/// A message of one byte, with room for two descriptors.
struct DescriptorMessage : boost::noncopyable {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

bool send_descriptors(int socket, std::array<int, 2> descriptors) {
  DescriptorMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof descriptors);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), descriptors.data(), sizeof descriptors);
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message.header, MSG_NOSIGNAL)) == 1;
}

std::array<Descriptor, 2> receive_descriptors(int socket) {
  pollfd readable{socket, POLLIN, 0};
  while (poll(&readable, 1, -1) <= 0) continue;
  DescriptorMessage message;
  std::array<int, 2> descriptors{};
  const cmsghdr* rights = recvmsg(socket, &message.header, 0) == 1 ? CMSG_FIRSTHDR(&message.header) : nullptr;
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof descriptors))
    fail_environment("a worker did not get the descriptors for its fork");
  std::memcpy(descriptors.data(), CMSG_DATA(rights), sizeof descriptors);
  return {Descriptor(descriptors[0]), Descriptor(descriptors[1])};
}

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

}  // namespace autotune::tuner
