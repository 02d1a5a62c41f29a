// Child processes.
#pragma once

#include <sys/types.h>

#include <array>
#include <stop_token>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace autotune::tuner {

/// Starts `command` in a process group of its own, with `errors` as its standard error. A worker gets its
/// `socket` and no standard output. Any other program, whose `socket` is -1, has `errors` as that too.
pid_t spawn(std::vector<std::string> command, int socket, int errors);

/// Hands two descriptors to the process at the other end of a local socket. False if that has closed.
bool send_descriptors(int socket, std::array<int, 2> descriptors);

/// Waits for what `send_descriptors` sends. Throws an environment Error if anything else comes.
std::array<Descriptor, 2> receive_descriptors(int socket);

/// The first megabyte of what `command` prints. It is killed, with its children, at `limit`, and once
/// `stop` is requested, which throws a cancelled Error.
std::string output_of(const std::vector<std::string>& command, Seconds limit, const std::stop_token& stop);

}  // namespace autotune::tuner
