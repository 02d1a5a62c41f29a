__device__ int next_tile;  // The host zeroes it before each launch.

__global__ void twice(int n, const float* x, float* y) {
  __shared__ int tile;
  for (;;) {
    if (threadIdx.x == 0) tile = atomicAdd(&next_tile, 1);
    __syncthreads();
    const int i = tile * blockDim.x + threadIdx.x;
    if (tile * blockDim.x >= n) return;
    if (i < n) y[i] = 2 * x[i];
    __syncthreads();
  }
}
