#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace autotune {

/// The descriptor on which a worker finds its socket.
inline constexpr int kWorkerSocket = 3;

/// Starts `command` in a process group of its own, with `errors` as its standard error. A worker gets its
/// `socket` and no standard output. Any other program, whose `socket` is -1, has `errors` as that too.
pid_t spawn(std::vector<std::string> command, int socket, int errors);

}  // namespace autotune
