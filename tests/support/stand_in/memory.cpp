// Allocating, copying and setting memory.
#include <cstring>

#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

namespace {

CUresult allocate(CUdeviceptr* address, std::size_t bytes) {
  return in_context([&](CUctx_st& context) {
    if (spoils_any_capture(context)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    if (bytes > kMemoryBytes) return CUDA_ERROR_OUT_OF_MEMORY;
    constexpr std::size_t kAlignment = 256;
    std::vector<char> storage(bytes + kAlignment, 0x6D);  // Not zeros, on which nothing may rely.
    *address = (reinterpret_cast<CUdeviceptr>(storage.data()) / kAlignment + 1) * kAlignment;
    context.mapped[*address] = bytes;
    context.allocations[*address] = std::move(storage);
    return CUDA_SUCCESS;
  });
}

/// Copies, if all of `addresses` are mapped.
CUresult transfer(void* target, const void* source, std::size_t bytes,
                  std::initializer_list<CUdeviceptr> addresses, CUstream stream) {
  return in_context([&](CUctx_st& context) {
    for (const CUdeviceptr address : addresses)
      if (!context.maps(address, bytes)) return CUDA_ERROR_INVALID_VALUE;
    return submit(context, stream, [=](CUctx_st&) {
      std::memmove(target, source, bytes);
      return CUDA_SUCCESS;
    });
  });
}

}  // namespace

STAND_IN_API cuMemAlloc_v2(CUdeviceptr* address, std::size_t bytes) { return allocate(address, bytes); }

STAND_IN_API cuMemFree_v2(CUdeviceptr address) {
  return in_context([&](CUctx_st& context) {
    if (spoils_any_capture(context)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (context.allocations.erase(address) == 0) return CUDA_ERROR_INVALID_VALUE;
    context.mapped.erase(address);
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  CUdeviceptr address = 0;
  const CUresult result = allocate(&address, bytes);
  *pointer = host_pointer<void>(address);
  return result;
}

STAND_IN_API cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* pointer, unsigned /*flags*/) {
  return in_context([&](const CUctx_st& context) {
    *address = reinterpret_cast<CUdeviceptr>(pointer);
    return context.maps(*address, 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

STAND_IN_API cuMemcpyHtoDAsync_v2(CUdeviceptr target, const void* source, std::size_t bytes,
                                  CUstream stream) {
  return transfer(host_pointer<void>(target), source, bytes, {target}, stream);
}

STAND_IN_API cuMemcpyDtoHAsync_v2(void* target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  return transfer(target, host_pointer<void>(source), bytes, {source}, stream);
}

STAND_IN_API cuMemcpyDtoDAsync_v2(CUdeviceptr target, CUdeviceptr source, std::size_t bytes,
                                  CUstream stream) {
  return transfer(host_pointer<void>(target), host_pointer<void>(source), bytes, {target, source}, stream);
}

STAND_IN_API cuMemsetD8Async(CUdeviceptr target, unsigned char byte, std::size_t bytes, CUstream /*stream*/) {
  return in_context([&](const CUctx_st& context) {
    if (!context.maps(target, bytes)) return CUDA_ERROR_INVALID_VALUE;
    std::memset(host_pointer<void>(target), byte, bytes);
    return CUDA_SUCCESS;
  });
}
