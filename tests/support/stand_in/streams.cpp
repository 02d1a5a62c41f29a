// Streams, waiting and events. All streams of a context are one queue.
#include <thread>

#include "tests/support/stand_in/state.hpp"

#undef cuEventElapsedTime  // CUDA 13 renames it.

using namespace autotune::stand_in;

STAND_IN_API cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return in_context([&](CUctx_st& context) {
    *stream = &context.streams.emplace_back(CUstream_st{&context, nullptr});
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuStreamDestroy_v2(CUstream stream) {
  const std::lock_guard lock(state().mutex);
  for (CUctx_st& context : state().contexts)
    if (context.streams.remove_if([&](const CUstream_st& own) { return &own == stream; }) != 0)
      return CUDA_SUCCESS;
  return CUDA_ERROR_INVALID_HANDLE;
}

STAND_IN_API cuStreamGetCtx(CUstream stream, CUcontext* context) {
  *context = is_created(stream) ? stream->context : current_context;
  return *context != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

STAND_IN_API cuStreamGetId(CUstream stream, unsigned long long* id) {
  stream = resolve(stream);
  *id = is_created(stream) ? stream->id : 0;
  return CUDA_SUCCESS;
}

STAND_IN_API cuStreamSynchronize(CUstream stream) {
  std::chrono::steady_clock::time_point idle;
  const CUresult result = in_context([&](const CUctx_st& context) {
    idle = context.busy_until;
    return spoils_capture(stream) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
  });
  if (result != CUDA_SUCCESS) return result;
  std::this_thread::sleep_until(idle);
  return in_context([](const CUctx_st& context) { return state().sticky = context.pending; });
}

STAND_IN_API cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return in_context([&](CUctx_st& context) {
    *event = &context.events.emplace_back();
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuEventDestroy_v2(CUevent event) {
  return in_context([&](CUctx_st& context) {
    const auto removed = context.events.remove_if([&](const CUevent_st& own) { return &own == event; });
    return removed != 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

STAND_IN_API cuEventRecord(CUevent event, CUstream /*stream*/) {
  return in_context([&](const CUctx_st& context) {
    *event = {context.clock_ms, context.busy_until};
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuEventQuery(CUevent event) {
  return in_context([&](CUctx_st& context) {
    if (spoils_any_capture(context)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return std::chrono::steady_clock::now() < event->done ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
  });
}

STAND_IN_API cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return in_context([&](const CUctx_st&) {
    if (!start->clock_ms || !end->clock_ms) return CUDA_ERROR_INVALID_HANDLE;
    *milliseconds = static_cast<float>(*end->clock_ms - *start->clock_ms);
    return CUDA_SUCCESS;
  });
}
