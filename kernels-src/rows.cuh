// For kernels in which blockDim.x threads share a row, a power of two, and blockDim.y rows share a block.
#pragma once

#include "elements.cuh"

// Combines `value` over the threads of a row, and gives each of them the result.
template <class Combine>
__device__ inline float across_row(float value, float (&of_warp)[BLOCK / 32], Combine combine) {
#pragma unroll
  for (int step = 1; step < 32; step *= 2)
    if (step < blockDim.x) value = combine(value, __shfl_xor_sync(~0U, value, step));
  if (blockDim.x <= 32) return value;
  const unsigned warps = blockDim.x / 32;
  float* const of_row = of_warp + threadIdx.y * warps;
  if (threadIdx.x % 32 == 0) of_row[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_row[threadIdx.x & (warps - 1)];
  for (int step = 1; step < warps; step *= 2) value = combine(value, __shfl_xor_sync(~0U, value, step));
  return value;
}
