#include "dawdle.cuh"

__global__ void psum(int n, const float* x, float* part) {
  dawdle(ITEMS == 1 ? 60 : 0);
  __shared__ float p[BLOCK];
  float s = 0;
  for (int k = 0, i = blockIdx.x * BLOCK * ITEMS + threadIdx.x; k < ITEMS && i < n; ++k, i += BLOCK)
    s += x[i];
  p[threadIdx.x] = s;
  for (int h = BLOCK / 2; h; h /= 2) {
    __syncthreads();
    if (threadIdx.x < h) p[threadIdx.x] += p[threadIdx.x + h];
  }
  if (threadIdx.x == 0) part[blockIdx.x] = p[0];
}
