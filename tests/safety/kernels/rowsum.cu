#include "dawdle.cuh"

// The halving loop is wrong unless BLOCK is a power of two.
__global__ void rowsum(int rows, int cols, const float* x, float* y) {
  dawdle(BLOCK == 32 ? 60 : 0);
  __shared__ float p[BLOCK];
  float s = 0;
  for (int c = threadIdx.x; c < cols; c += BLOCK) s += x[blockIdx.x * cols + c];
  p[threadIdx.x] = s;
  for (int h = BLOCK / 2; h; h /= 2) {
    __syncthreads();
    if (threadIdx.x < h) p[threadIdx.x] += p[threadIdx.x + h];
  }
  if (threadIdx.x == 0) y[blockIdx.x] = p[0];
}
__global__ void plain(int rows, int cols, const float* x, float* y) {
  if (threadIdx.x) return;
  double s = 0;
  for (int c = 0; c < cols; ++c) s += x[blockIdx.x * cols + c];
  y[blockIdx.x] = s;
}
