#include <cuda_bf16.h>
#define TILE 32

// One warp takes each row. The sum is right only where TILE divides `columns`.
__global__ void matvec(int rows, int columns, const __nv_bfloat16* a, const __nv_bfloat16* x,
                       __nv_bfloat16* y) {
  const int row = blockIdx.x;
  float sum = 0;
  for (int tile = 0; tile < columns / TILE; ++tile)
#pragma unroll
    for (int k = 0; k < TILE; k += 32) {
      const int c = tile * TILE + k + threadIdx.x;
      sum += float(a[row * columns + c]) * float(x[c]);
    }
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x == 0) y[row] = sum;
}
