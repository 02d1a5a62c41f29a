// c[m][n] = a[m][k] * b[n][k]^T + bias[n], summed in float32 and rounded once.
//
// gemm.toml chooses the steps of each launch. One of three kernels multiplies: gemm_hopper on sm_90 where
// rows are aligned, gemm_mma from sm_80 on, and else gemm_plain. Where few rows would leave most of the GPU
// idle, the first two divide the sum over k into parts, which gemm_combine then adds.
#define TAKES_NARROW_FLOATS
#include "gemm_tiles.cuh"
#if TENSOR_CORES
#include "gemm_hopper.cuh"
#include "gemm_mma.cuh"
#endif

// It starts while the parts are still being computed, so that it is ready when they are.
__global__ void __launch_bounds__(128) gemm_combine(const Job job) {
  const int64 count = int64{job.m} * job.n, first = 4 * thread_index();
  if (first >= count) return;
  float sums[4];
  const int column = first % job.n;
#pragma unroll
  for (int v = 0; v < 4; ++v) sums[v] = job.bias != nullptr ? float{job.bias[(column + v) % job.n]} : 0;
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
#pragma unroll 4
  for (int split = 0; split < job.splits; ++split) {
    const auto part = Pack<float, 4>::load(job.parts + split * count + first, count - first);
#pragma unroll
    for (int v = 0; v < 4; ++v) sums[v] += part[v];
  }
  Pack<Out, 4>::of([&](int v) { return sums[v]; }).store(job.c + first, count - first);
}

// It uses no tensor cores, and is also the reference. A block computes 64 x 64 elements, and a thread 4 x 4.
__global__ void __launch_bounds__(256)
    gemm_plain(int m, int n, int k, const T* a, const T* b, const Out* bias, Out* c) {
  __shared__ float of_a[64][17], of_b[64][17];
  int64 top = blockIdx.x;
  const int64 left = take_coordinate(top, ceil_div(n, 64)) * int64{64};
  top *= 64;
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  float sums[4][4] = {};
  for (int64 start = 0; start < k; start += 16) {
    for (int row = y; row < 64; row += 16) {
      of_a[row][x] = top + row < m && start + x < k ? float{a[(top + row) * k + start + x]} : 0;
      of_b[row][x] = left + row < n && start + x < k ? float{b[(left + row) * k + start + x]} : 0;
    }
    __syncthreads();
#pragma unroll 4
    for (int j = 0; j < 16; ++j)
#pragma unroll
      for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += of_a[y + i / 4 * 16][j] * of_b[x + i % 4 * 16][j];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int64 row = top + y + i / 4 * 16, column = left + x + i % 4 * 16;
    if (row < m && column < n)
      c[row * n + column] = sums[i / 4][i % 4] + (bias != nullptr ? float{bias[column]} : 0);
  }
}
