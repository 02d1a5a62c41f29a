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

}  // namespace autotune::tuner
