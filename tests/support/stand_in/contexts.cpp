// Primary and created contexts, and each thread's stack of them.
#include <utility>

#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

namespace {

thread_local std::vector<CUcontext> beneath_current;

CUcontext add_context(CUdevice device, const Gpu& gpu) {
  return &state().contexts.emplace_back(CUctx_st{0, device, gpu});
}

void start(CUcontext context) {
  if (state().live.insert(context).second) context->id = ++state().last_id;
}

/// The handle stays, as that of a primary context does across a reset.
void destroy(CUcontext context) {
  state().live.erase(context);
  context->mapped.clear();
  context->allocations.clear();
  context->modules.clear();
  context->events.clear();
  context->streams.clear();
}

}  // namespace

STAND_IN_API cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return on_device(device, [&](const Gpu& gpu) {
    if (state().sticky != CUDA_SUCCESS) return state().sticky;
    CUcontext& primary = state().primaries[device];
    if (primary == nullptr) primary = add_context(device, gpu);
    ++primary->retained;
    start(*context = primary);
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return on_device(device, [&](const Gpu&) {
    CUcontext primary = state().primaries[device];
    if (primary == nullptr || primary->retained == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (--primary->retained == 0) destroy(primary);
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return on_device(device, [&](const Gpu&) {
    if (CUcontext primary = state().primaries[device]) destroy(primary);
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned /*flags*/) {
  return on_device(device, [](const Gpu&) { return CUDA_SUCCESS; });
}

STAND_IN_API cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

STAND_IN_API cuCtxGetCurrent(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

STAND_IN_API cuCtxPushCurrent_v2(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  beneath_current.push_back(std::exchange(current_context, context));
  return CUDA_SUCCESS;
}

STAND_IN_API cuCtxPopCurrent_v2(CUcontext* context) {
  if (current_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (context != nullptr) *context = current_context;
  current_context = beneath_current.empty() ? nullptr : beneath_current.back();
  if (!beneath_current.empty()) beneath_current.pop_back();
  return CUDA_SUCCESS;
}

STAND_IN_API cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return on_device(device, [&](const Gpu& gpu) {
    start(*context = add_context(device, gpu));
    return cuCtxPushCurrent_v2(*context);
  });
}

STAND_IN_API cuCtxDestroy_v2(CUcontext context) {
  const std::lock_guard lock(state().mutex);
  if (!state().live.contains(context)) return CUDA_ERROR_INVALID_CONTEXT;
  destroy(context);
  return context == current_context ? cuCtxPopCurrent_v2(nullptr) : CUDA_SUCCESS;
}

STAND_IN_API cuCtxGetId(CUcontext context, unsigned long long* id) {
  const std::lock_guard lock(state().mutex);
  if (context == nullptr) context = current_context;
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (!state().live.contains(context)) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  *id = context->id;
  return CUDA_SUCCESS;
}

STAND_IN_API cuCtxGetDevice(CUdevice* device) {
  if (current_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  *device = current_context->device;
  return CUDA_SUCCESS;
}
