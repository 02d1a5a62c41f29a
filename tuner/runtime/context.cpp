#include "tuner/runtime/context.hpp"

namespace autotune::runtime {

ContextScope::ContextScope(const jit::Driver& driver, CUcontext context, ContextId id) : driver_(driver) {
  if (driver.context_id(context, &id_) != CUDA_SUCCESS || id_ != id)
    fail_environment("the CUDA context was reset");
  push(context);
}

void ContextScope::enter(CUstream stream, int device) {
  CUcontext context = nullptr;
  const bool own_stream = stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
  if (own_stream) {
    driver_.check(driver_.stream_context(stream, &context), "finding the stream's context");
  } else {
    // After cudaDeviceReset, the dead context is still current and tells the device.
    CUdevice handle = std::max(device, 0);
    if (CUdevice current = 0; device < 0 && driver_.context_device(&current) == CUDA_SUCCESS)
      handle = current;
    // As in the runtime API, it is never released: that could destroy it under the kernel just queued.
    driver_.check(driver_.primary_retain(&context, handle), "starting the device's primary context");
  }
  driver_.check(driver_.context_id(context, &id_), "identifying the context");
  push(context);
}

void ContextScope::push(CUcontext context) {
  driver_.check(driver_.context_push(context), "making a context current");
  pushed_ = true;
}

CUcontext ContextScope::handle() const {
  CUcontext context = nullptr;
  driver_.check(driver_.context_get(&context), "finding the current context");
  return context;
}

int ContextScope::device() const {
  CUdevice device = 0;
  driver_.check(driver_.context_device(&device), "finding the current device");
  return device;
}

bool is_capturing(const jit::Driver& driver, CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver.stream_capturing(stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace autotune::runtime
