// Capturing a stream's launches and copies, always in the global mode, and replaying them.
#include <utility>

#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

namespace {

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

}  // namespace

bool autotune::stand_in::spoils_capture(CUstream stream) {
  if (!is_created(stream) || !stream->capture) return false;
  stream->capture->spoilt = true;
  return true;
}

bool autotune::stand_in::spoils_any_capture(CUctx_st& context) {
  bool spoilt = false;
  if (capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
    for (CUstream_st& stream : context.streams) spoilt |= spoils_capture(&stream);
  return spoilt;
}

STAND_IN_API cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

STAND_IN_API cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode /*mode*/) {
  stream = resolve(stream);
  return in_context([&](const CUctx_st&) {
    if (!is_created(stream) || stream->capture) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    stream->capture = std::make_unique<CUgraph_st>();
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  stream = resolve(stream);
  return in_context([&](const CUctx_st&) {
    *status = !is_created(stream) || !stream->capture ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->spoilt               ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                      : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  stream = resolve(stream);
  return in_context([&](const CUctx_st&) {
    if (!is_created(stream) || !stream->capture) return CUDA_ERROR_INVALID_VALUE;
    if (stream->capture->spoilt) stream->capture.reset();
    *graph = stream->capture.release();
    return *graph != nullptr ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  });
}

STAND_IN_API cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                         unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return CUDA_SUCCESS;
}

STAND_IN_API cuGraphLaunch(CUgraphExec executable, CUstream /*stream*/) {
  return in_context([&](CUctx_st& context) {
    for (const auto& node : executable->nodes)
      if (const CUresult result = node(context); result != CUDA_SUCCESS) return result;
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

STAND_IN_API cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}
