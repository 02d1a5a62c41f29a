// Allocating, copying and setting memory.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

namespace {

constexpr std::size_t kPageBytes = std::size_t{64} << 10;
constexpr char kUnsetByte = 0x6D;  // Not zero, on which nothing may rely.

CUresult allocate(CUdeviceptr* address, std::size_t bytes, bool in_order = false) {
  return in_context([&](CUctx_st& context) {
    if (!in_order && spoils_any_capture(context)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    if (bytes > kMemoryBytes) return CUDA_ERROR_OUT_OF_MEMORY;
    constexpr std::size_t kAlignment = 256;
    std::vector<char> storage(bytes + kAlignment, kUnsetByte);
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

STAND_IN_API cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream /*stream*/) {
  return allocate(address, bytes, true);
}

/// What a graph allocates stays until its context ends.
STAND_IN_API cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  stream = resolve(stream);
  return in_context([&](CUctx_st& context) {
    if (is_created(stream) && stream->capture) return CUDA_SUCCESS;
    context.mapped.erase(address);
    return context.allocations.erase(address) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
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

STAND_IN_API cuMemsetD8Async(CUdeviceptr target, unsigned char byte, std::size_t bytes, CUstream stream) {
  return in_context([&](CUctx_st& context) {
    if (!context.maps(target, bytes)) return CUDA_ERROR_INVALID_VALUE;
    return submit(context, stream, [=](CUctx_st&) {
      std::memset(host_pointer<void>(target), byte, bytes);
      return CUDA_SUCCESS;
    });
  });
}

STAND_IN_API cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return in_context([&](const CUctx_st& context) {
    *free = *total = kMemoryBytes;
    for (const auto& range : context.mapped) *free -= std::min(*free, range.second);
    return CUDA_SUCCESS;
  });
}

/// It knows the memory type and the device, and gives zero for all else.
STAND_IN_API cuPointerGetAttributes(unsigned count, CUpointer_attribute* asked, void** answers,
                                    CUdeviceptr address) {
  const std::lock_guard lock(state().mutex);
  const auto owner =
      std::ranges::find_if(state().live, [&](CUcontext context) { return context->maps(address, 1); });
  const bool known = owner != state().live.end();
  for (unsigned i = 0; i < count; ++i)
    *static_cast<int*>(answers[i]) =
        asked[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL         ? (known ? (*owner)->device : -2)
        : asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE && known ? CU_MEMORYTYPE_DEVICE
                                                                : 0;
  return CUDA_SUCCESS;
}

// Virtual memory. A reservation has storage from the start, and a mapping only lets kernels touch it.

STAND_IN_API cuMemGetAllocationGranularity(std::size_t* page, const CUmemAllocationProp* /*kind*/,
                                           CUmemAllocationGranularity_flags /*which*/) {
  *page = kPageBytes;
  return CUDA_SUCCESS;
}

STAND_IN_API cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes, std::size_t /*alignment*/,
                                 CUdeviceptr /*hint*/, unsigned long long /*flags*/) {
  void* storage =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  *address = reinterpret_cast<CUdeviceptr>(storage);
  return storage != MAP_FAILED ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

STAND_IN_API cuMemAddressFree(CUdeviceptr address, std::size_t bytes) {
  return munmap(host_pointer<void>(address), bytes) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

STAND_IN_API cuMemCreate(CUmemGenericAllocationHandle* pages, std::size_t bytes,
                         const CUmemAllocationProp* /*kind*/, unsigned long long /*flags*/) {
  *pages = bytes;
  return bytes % kPageBytes != 0 ? CUDA_ERROR_INVALID_VALUE
         : bytes > kMemoryBytes  ? CUDA_ERROR_OUT_OF_MEMORY
                                 : CUDA_SUCCESS;
}

STAND_IN_API cuMemRelease(CUmemGenericAllocationHandle /*pages*/) { return CUDA_SUCCESS; }

STAND_IN_API cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t /*offset*/,
                      CUmemGenericAllocationHandle pages, unsigned long long /*flags*/) {
  if (bytes != pages) return CUDA_ERROR_INVALID_VALUE;
  std::memset(host_pointer<void>(address), kUnsetByte, bytes);
  return CUDA_SUCCESS;
}

STAND_IN_API cuMemSetAccess(CUdeviceptr address, std::size_t bytes, const CUmemAccessDesc* /*access*/,
                            std::size_t /*count*/) {
  return in_context([&](CUctx_st& context) {
    context.mapped[address] = bytes;
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuMemUnmap(CUdeviceptr address, std::size_t /*bytes*/) {
  return in_context([&](CUctx_st& context) {
    return context.mapped.erase(address) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}
