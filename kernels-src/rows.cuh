// For kernels in which blockDim.x threads share a row, a power of two, and blockDim.y rows share a block.
#pragma once

#include "pack.cuh"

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

// One thread's view of its row. It takes the row in chunks, and holds kItems packs of each, which lie
// blockDim.x packs apart. kLanes must divide the length of a row, so that a pack is all inside it or all
// outside.
template <int kLanes, int kItems>
struct Row {
  using Vector = Pack<T, kLanes>;
  using Chunk = Vector[kItems];
  static constexpr int kCount = kItems * kLanes;

  int64 start;   // Of the row, in its matrix.
  int64 length;  // Threads past the last row have none, and still meet the barriers.
  int64 at;      // This thread's first element of the chunk.

  __device__ Row(int64 rows, int64 columns) : at(threadIdx.x * kLanes) {
    const int64 row = int64{blockIdx.x} * blockDim.y + threadIdx.y;
    start = row * columns;
    length = row < rows ? columns : 0;
  }

  // These move to the next chunk or the one before it, and return false if there is none.
  __device__ bool forward() {
    if (at + kCount * blockDim.x >= length) return false;
    at += kCount * blockDim.x;
    return true;
  }
  __device__ bool backward() { return (at -= kCount * blockDim.x) >= 0; }

  __device__ bool has(int item) const {
    return static_cast<int>(item * kLanes * blockDim.x) < static_cast<int>(min(length - at, int64{1} << 30));
  }

  __device__ void load(Chunk& chunk, const T* row, float missing = 0) const {
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      chunk[i] = Vector::of([&](int) { return missing; });
      if (has(i)) chunk[i] = reinterpret_cast<const Vector*>(row + at)[i * blockDim.x];
    }
  }

  __device__ void store(const Chunk& chunk, T* row) const {
#pragma unroll
    for (int i = 0; i < kItems; ++i)
      if (has(i)) reinterpret_cast<Vector*>(row + at)[i * blockDim.x] = chunk[i];
  }
};

// Calls `work` with the thread's Row. That has whole vectors if all rows of all `matrices` are aligned to
// them.
template <class Work, class... Matrices>
__device__ void with_row(int64 rows, int64 columns, Work work, Matrices... matrices) {
  if (columns % VECTOR == 0 && (Pack<T, VECTOR>::aligned(matrices) && ...))
    work(Row<VECTOR, ITEMS>(rows, columns));
  else
    work(Row<1, (VECTOR * ITEMS < 8 ? VECTOR * ITEMS : 8)>(rows, columns));
}
