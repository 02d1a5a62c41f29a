#include "runtime/context.hpp"

namespace autotune::runtime {

ContextScope::ContextScope(const jit::Driver& driver, CUcontext context, ContextId id) : driver_(driver) {
  if (driver.context_id(context, &id_) != CUDA_SUCCESS || id_ != id)
    fail_environment("the CUDA context was reset");
  push(context);
}

int ContextScope::find_device(const jit::Driver& driver, const Call& call) {
  int device = call.device, gpus = 0;
  if (driver.device_count(&gpus) == CUDA_SUCCESS && gpus < 2) return device;
  for (std::size_t i = 0; i < call.args.size() + (call.room != nullptr ? call.room->inner_buffers : 0); ++i) {
    if (i < call.args.size() && call.args[i].device != AUTOTUNE_FIND_DEVICE) continue;
    std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                     CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int type = 0, managed = 0, ordinal = -1;
    std::array<void*, 3> answers{&type, &managed, &ordinal};
    driver.check(driver.pointer_attributes(asked.size(), asked.data(), answers.data(), call.words[i]),
                 "finding a buffer's GPU");
    if (type != CU_MEMORYTYPE_DEVICE || managed != 0) continue;  // Every GPU reaches it.
    if (device >= 0 && device != ordinal)
      fail_input("argument {} is on GPU {}, and another on GPU {}", i + 1, ordinal, device);
    device = ordinal;
  }
  return device;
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
    const CUresult result = driver_.primary_retain(&context, handle);
    if (result == CUDA_ERROR_NOT_INITIALIZED)
      fail_environment(
          "CUDA does not work in a process that was forked after its parent had used it; fork before the "
          "first launch, or start the process anew, as Python's spawn method does");
    driver_.check(result, "starting the device's primary context");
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
