#pragma once

#include <atomic>

#include "jit/cuda/driver.hpp"
#include "runtime/call.hpp"

namespace autotune::runtime {

using ContextId = unsigned long long;

/// The context in which a call works: the current one, unless there is none or the arguments lie on another
/// device. Then it is the stream's or the device's primary one, until this ends.
class ContextScope : boost::noncopyable {
 public:
  /// A context and its device, from an earlier call. It spares a launch one question to the driver.
  using Memo = std::atomic<std::uint64_t>;

  /// `device` is -1 if the arguments do not tell.
  ContextScope(const jit::Driver& driver, CUstream stream, int device, Memo* memo = nullptr)
      : driver_(driver) {
    if (driver.context_id(nullptr, &id_) != CUDA_SUCCESS || (device >= 0 && !is_on(device, memo)))
        [[unlikely]]
      enter(stream, device);
  }

  ContextScope(const jit::Driver& driver, CUstream stream, const Call& call, Memo* memo = nullptr)
      : ContextScope(driver, stream, call.finds_device ? find_device(driver, call) : call.device, memo) {}

  /// For another thread's use of `context`. Throws if that has been reset since it had `id`.
  ContextScope(const jit::Driver& driver, CUcontext context, ContextId id);

  ~ContextScope() {
    if (CUcontext left = nullptr; pushed_) driver_.context_pop(&left);
  }

  /// The context's id. Unlike its handle, the driver never gives it to a new context after a reset.
  [[nodiscard]] ContextId id() const { return id_; }
  [[nodiscard]] CUcontext handle() const;
  [[nodiscard]] int device() const;

 private:
  bool is_on(int device, Memo* memo) const {
    const std::uint64_t both = (id_ + 1) << 31 | static_cast<std::uint64_t>(device);
    if (memo != nullptr && memo->load(std::memory_order_relaxed) == both) [[likely]]
      return true;
    if (CUdevice current = 0; driver_.context_device(&current) != CUDA_SUCCESS || current != device)
      return false;
    if (memo != nullptr) memo->store(both, std::memory_order_relaxed);
    return true;
  }

  [[gnu::noinline]] static int find_device(const jit::Driver& driver, const Call& call);
  [[gnu::noinline]] void enter(CUstream stream, int device);
  void push(CUcontext context);

  const jit::Driver& driver_;
  ContextId id_ = 0;
  bool pushed_ = false;
};

/// Lets this thread load modules and allocate without spoiling a graph that is being captured.
class BesideCapture : boost::noncopyable {
 public:
  explicit BesideCapture(const jit::Driver& driver) : driver_(driver) {
    driver.exchange_capture_mode(&mode_);
  }
  ~BesideCapture() { driver_.exchange_capture_mode(&mode_); }

 private:
  const jit::Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

bool is_capturing(const jit::Driver& driver, CUstream stream);

}  // namespace autotune::runtime
