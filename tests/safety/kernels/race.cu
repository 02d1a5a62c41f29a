#include "dawdle.cuh"

// This is a softmax of rows. With SYNC = 0 the barrier between reading `part` and writing it again is
// missing.
__device__ float across(float v, float* part, bool is_max) {
  for (int d = 16; d; d /= 2) {
    float o = __shfl_xor_sync(~0u, v, d);
    v = is_max ? fmaxf(v, o) : v + o;
  }
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x % 32 < BLOCK / 32 ? part[threadIdx.x % 32] : is_max ? -1e30f : 0;
  if (SYNC) __syncthreads();
  for (int d = 16; d; d /= 2) {
    float o = __shfl_xor_sync(~0u, v, d);
    v = is_max ? fmaxf(v, o) : v + o;
  }
  return v;
}
__global__ void race(int rows, const float* x, float* y) {
  dawdle(SYNC ? 60 : 0);
  __shared__ float part[32];
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  const float v = x[i], e = __expf(v - across(v, part, true));
  y[i] = e / across(e, part, false);
}
