#pragma once

#include <cuda.h>

#include <array>

namespace autotune::stand_in {

/// What the stand-in keeps in the bytes of a CUtensorMap.
struct TensorMap {
  CUdeviceptr address;
  std::array<cuuint64_t, 5> extents;
  std::array<cuuint64_t, 5> strides;  ///< In bytes. The first is the size of an element.
  std::array<cuuint32_t, 5> box;
};

}  // namespace autotune::stand_in
