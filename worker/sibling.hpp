// Forking a worker, which is the one way to share a precompiled header between processes.
#pragma once

namespace autotune::tuner {

/// Receives the socket and the standard error of a new worker, which follow a Fork, and forks. The copy has
/// them in place of this process's, and is a child of this process's parent, which can so kill and reap it as
/// any other worker. True in the copy, where no other thread exists and no earlier Channel may be used or
/// destroyed. If no copy can be made, its socket closes.
bool fork_sibling();

}  // namespace autotune::tuner
