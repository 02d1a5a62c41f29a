#pragma once

#include <sys/types.h>

#include <stop_token>
#include <string>
#include <vector>

#include "base/clock.hpp"

namespace autotune {

/// The descriptor on which a worker finds its socket.
inline constexpr int kWorkerSocket = 3;

/// Starts `command` in a process group of its own, with `errors` as its standard error. A worker gets its
/// `socket` and no standard output. Any other program, whose `socket` is -1, has `errors` as that too.
pid_t spawn(std::vector<std::string> command, int socket, int errors);

/// The first megabyte of what `command` prints. It is killed, with its children, at `limit`, and once
/// `stop` is requested, which throws a cancelled Error.
std::string output_of(const std::vector<std::string>& command, Seconds limit, const std::stop_token& stop);

}  // namespace autotune
