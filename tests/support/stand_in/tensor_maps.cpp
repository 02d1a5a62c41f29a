// Encoding tensor maps, by the rules that the driver documents.
#include "tests/support/stand_in/tensor_maps.hpp"

#include <cstring>

#include "tests/support/stand_in/state.hpp"

using namespace autotune::stand_in;

STAND_IN_API cuTensorMapEncodeTiled(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank,
                                    void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                                    const cuuint32_t* box, const cuuint32_t* /*steps*/,
                                    CUtensorMapInterleave /*interleave*/, CUtensorMapSwizzle swizzle,
                                    CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill fill) {
  constexpr std::array<cuuint64_t, 10> kElementBytes{1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  return in_context([&](const CUctx_st& context) {
    if (context.gpu.cc < 90) return CUDA_ERROR_NOT_SUPPORTED;
    TensorMap map{reinterpret_cast<CUdeviceptr>(address), {}, {kElementBytes.at(type)}, {}};
    const cuuint64_t row = box[0] * map.strides[0];
    bool valid = rank >= 1 && rank <= 5 && map.address % 16 == 0 && row % 16 == 0 &&
                 reinterpret_cast<CUdeviceptr>(encoded) % 64 == 0 &&
                 (swizzle == 0 || row <= 16U << swizzle) &&
                 (fill == 0 || type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16);
    for (cuuint32_t axis = 0; valid && axis < rank; ++axis) {
      map.extents[axis] = extents[axis];
      map.box[axis] = box[axis];
      if (axis > 0) map.strides[axis] = strides[axis - 1];
      valid = extents[axis] - 1 < 1ULL << 32 && box[axis] - 1 < 256 &&
              (axis == 0 || (map.strides[axis] % 16 == 0 && map.strides[axis] < 1ULL << 40));
    }
    if (valid) std::memcpy(encoded, &map, sizeof map);
    return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}
