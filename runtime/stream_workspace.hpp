#pragma once

#include <mutex>

#include "runtime/context.hpp"

namespace autotune::runtime {

/// GPU memory for the work that this thread queues on one stream while this lives.
///
/// A stream runs its work in order, so all kernels of the process share one block for each stream, and
/// another thread's launch on it waits here. A graph may run on any stream, so it gets memory of its own, as
/// nodes that allocate and free it. So does a launch beyond what the blocks may hold.
class StreamWorkspace : boost::noncopyable {
 public:
  /// What the blocks of one context may hold together.
  static constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 20;
  static constexpr std::size_t kMostStreams = 256;

  StreamWorkspace(const jit::Driver& driver, ContextId context, CUstream stream, std::uint64_t bytes);
  ~StreamWorkspace() {
    if (!lock_) driver_.free_async(address_, stream_);
  }

  [[nodiscard]] CUdeviceptr address() const { return address_; }

 private:
  const jit::Driver& driver_;
  CUstream stream_;
  CUdeviceptr address_ = 0;
  std::unique_lock<std::mutex> lock_;  ///< Of the stream's block, if that is what it uses.
};

}  // namespace autotune::runtime
