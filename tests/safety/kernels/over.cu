#include "dawdle.cuh"

// BUG = 0 is right. Each other value goes a few elements past a buffer, unless the block divides n.
__global__ void over(int n, const float* x, float* y) {
  dawdle(BUG == 0 ? 60 : 0);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = 2 * x[i];
  } else if (i < n + 4) {
    float unused;
    if (BUG == 1) y[i] = 1.0f;
    if (BUG == 2) asm volatile("ld.volatile.global.f32 %0, [%1];" : "=f"(unused) : "l"(x + i));
    if (BUG == 3) y[i] = fmaxf(y[i], x[i]);
  }
}
