// Waiting and events. All streams of a context are one queue.
#include <thread>

#include "tests/support/stand_in/state.hpp"

#undef cuEventElapsedTime  // CUDA 13 renames it.

using namespace autotune::stand_in;

STAND_IN_API cuStreamSynchronize(CUstream /*stream*/) {
  std::chrono::steady_clock::time_point idle;
  in_context([&](const CUctx_st& context) {
    idle = context.busy_until;
    return CUDA_SUCCESS;
  });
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
    event->clock_ms = context.clock_ms;
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return in_context([&](const CUctx_st&) {
    if (!start->clock_ms || !end->clock_ms) return CUDA_ERROR_INVALID_HANDLE;
    *milliseconds = static_cast<float>(*end->clock_ms - *start->clock_ms);
    return CUDA_SUCCESS;
  });
}
