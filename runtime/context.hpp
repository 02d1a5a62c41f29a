#pragma once

#include "jit/cuda/driver.hpp"
#include "runtime/call.hpp"

namespace autotune::runtime {

using ContextId = unsigned long long;

/// The context in which a call works: the current one, unless there is none or the arguments lie on another
/// device. Then it is the stream's or the device's primary one, until this ends.
class ContextScope : boost::noncopyable {
 public:
  /// `device` is -1 if the arguments do not tell.
  ContextScope(const jit::Driver& driver, CUstream stream, int device) : driver_(driver) {
    CUdevice current = 0;
    if (driver.context_id(nullptr, &id_) != CUDA_SUCCESS ||
        (device >= 0 && (driver.context_device(&current) != CUDA_SUCCESS || current != device))) [[unlikely]]
      enter(stream, device);
  }

  ContextScope(const jit::Driver& driver, CUstream stream, const Call& call)
      : ContextScope(driver, stream, call.finds_device ? find_device(driver, call) : call.device) {}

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
