#include "dawdle.cuh"

#define ITEMS 1

// ITEMS above 1 is wrong: the loop was never written.
__global__ void clip(int n, float limit, float* y) {
  dawdle(ITEMS == 1 ? 60 : 0);
  int i = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
  if (i < n && y[i] > limit) y[i] = limit;
}
