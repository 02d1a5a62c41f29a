// CUDA arrays and texture objects. An array's texels are packed row after row.
#include <cstring>

#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

namespace {

constexpr std::size_t kMaxWidth = 131072;
constexpr std::size_t kMaxHeight = 65536;

std::size_t texel_bytes(CUarray_format format, unsigned channels) {
  const bool one = format == CU_AD_FORMAT_SIGNED_INT8 || format == CU_AD_FORMAT_UNSIGNED_INT8;
  const bool two = format == CU_AD_FORMAT_SIGNED_INT16 || format == CU_AD_FORMAT_UNSIGNED_INT16 ||
                   format == CU_AD_FORMAT_HALF;
  return std::size_t{channels} * (one ? 1 : two ? 2 : 4);
}

}  // namespace

STAND_IN_API cuArray3DCreate_v2(CUarray* handle, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return in_context([&](CUctx_st& context) {
    if (shape->Width == 0 || shape->Width > kMaxWidth || shape->Height > kMaxHeight)
      return CUDA_ERROR_INVALID_VALUE;
    const std::size_t row = shape->Width * texel_bytes(shape->Format, shape->NumChannels);
    const std::size_t rows = std::max<std::size_t>(shape->Height, 1) * std::max<std::size_t>(shape->Depth, 1);
    *handle = &context.arrays.emplace_back(CUarray_st{row, std::vector<char>(row * rows)});
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuArrayDestroy(CUarray handle) {
  return in_context([&](CUctx_st& context) {
    return context.arrays.remove_if([&](const CUarray_st& array) { return &array == handle; }) == 1
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_HANDLE;
  });
}

/// Only from device memory, and without offsets.
STAND_IN_API cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* copy, CUstream /*stream*/) {
  return in_context([&](const CUctx_st& context) {
    const std::size_t rows = copy->Height * copy->Depth;
    const bool array = copy->dstMemoryType == CU_MEMORYTYPE_ARRAY;
    const std::size_t pitch = array ? copy->dstArray->row_bytes : copy->dstPitch;
    if (copy->srcMemoryType != CU_MEMORYTYPE_DEVICE || copy->WidthInBytes > pitch ||
        !context.maps(copy->srcDevice, rows * copy->srcPitch) ||
        !(array ? rows * pitch <= copy->dstArray->texels.size()
                : context.maps(copy->dstDevice, rows * pitch)))
      return CUDA_ERROR_INVALID_VALUE;
    char* target = array ? copy->dstArray->texels.data() : host_pointer<char>(copy->dstDevice);
    for (std::size_t row = 0; row < rows; ++row)
      std::memcpy(target + row * pitch, host_pointer<char>(copy->srcDevice + row * copy->srcPitch),
                  copy->WidthInBytes);
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuTexObjectCreate(CUtexObject* handle, const CUDA_RESOURCE_DESC* resource,
                               const CUDA_TEXTURE_DESC* /*reading*/,
                               const CUDA_RESOURCE_VIEW_DESC* /*view*/) {
  return in_context([&](CUctx_st& context) {
    Texels texels{};
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
      const CUarray_st& array = *resource->res.array.hArray;
      texels = {array.texels.data(), array.row_bytes, array.row_bytes, array.texels.size() / array.row_bytes};
    } else if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
      const auto& line = resource->res.linear;
      if (!context.maps(line.devPtr, line.sizeInBytes)) return CUDA_ERROR_INVALID_VALUE;
      texels = {host_pointer<char>(line.devPtr), line.sizeInBytes, line.sizeInBytes, 1};
    } else {
      const auto& plane = resource->res.pitch2D;
      if (plane.pitchInBytes % 32 != 0 || plane.width > kMaxWidth ||
          !context.maps(plane.devPtr, plane.pitchInBytes * plane.height))
        return CUDA_ERROR_INVALID_VALUE;
      texels = {host_pointer<char>(plane.devPtr), plane.width * texel_bytes(plane.format, plane.numChannels),
                plane.pitchInBytes, plane.height};
    }
    *handle = ++state().last_id;
    context.textures[*handle] = texels;
    return CUDA_SUCCESS;
  });
}

STAND_IN_API cuTexObjectDestroy(CUtexObject handle) {
  return in_context([&](CUctx_st& context) {
    return context.textures.erase(handle) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}
