// Child processes.
#pragma once

#include <sys/types.h>

#include <array>
#include <stop_token>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/spawn.hpp"

namespace autotune::tuner {

/// Hands two descriptors to the process at the other end of a local socket. False if that has closed.
bool send_descriptors(int socket, std::array<int, 2> descriptors);

/// Waits for what `send_descriptors` sends. Throws an environment Error if anything else comes.
std::array<Descriptor, 2> receive_descriptors(int socket);

/// The first megabyte of what `command` prints. It is killed, with its children, at `limit`, and once
/// `stop` is requested, which throws a cancelled Error.
std::string output_of(const std::vector<std::string>& command, Seconds limit, const std::stop_token& stop);

}  // namespace autotune::tuner
