#pragma once

#include <stop_token>

#include "jit/cuda/module.hpp"
#include "runtime/context.hpp"
#include "tuner/measure/workload.hpp"

namespace autotune::runtime {

/// A copy of a call's arguments, with their aliasing and alignment, as they are when the call's stream gets
/// there.
class Snapshot : boost::noncopyable {
 public:
  /// It only lays the arguments out.
  Snapshot(const jit::Driver& driver, const ContextScope& scope, const tuner::Binding& binding,
           const Call& call);
  ~Snapshot() { release(); }

  /// Without contents.
  [[nodiscard]] const tuner::Workload& layout() const { return workload_; }

  /// With `deferred`, it only queues a copy within the GPU, so the caller may go on at once. The rows of a
  /// table cannot be found that early, so they get the spec's data. Without `deferred`, the caller must queue
  /// nothing that changes the buffers until `finish` has returned.
  void start(CUstream stream, bool deferred);

  /// Brings the data to the host. Call it once, on any thread.
  tuner::Workload finish(const std::stop_token& stop);

 private:
  void add_table(std::size_t argument, CUdeviceptr address);
  void download(void* target, jit::DeviceSpan source) const;
  void append(const MemoryFile& file, jit::DeviceSpan source, const std::stop_token& stop);
  void append_rows(const MemoryFile& file, const tuner::View& table, const std::stop_token& stop);
  void release() noexcept;

  const jit::Driver& driver_;
  CUcontext context_;
  ContextId context_id_;
  tuner::Binding binding_;
  tuner::Workload workload_;
  std::vector<CUdeviceptr>
      sources_;  ///< Of each region. For a table, which come last, it is that of its pointers.
  std::vector<std::size_t> tables_;  ///< Their arguments.
  bool deferred_ = false;
  std::string chunk_;
  jit::DeviceMemory staging_;
  CUevent ready_ = nullptr;
  CUstream own_stream_ = nullptr;
};

}  // namespace autotune::runtime
