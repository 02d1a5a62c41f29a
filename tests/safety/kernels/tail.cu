#include "dawdle.cuh"

// VEC = 4 drops the last n % 4 elements. VEC = 1, the default, is right at every n.
struct alignas(4 * VEC) Pack {
  float v[VEC];
};
__global__ void tail(int n, const float* x, float* y) {
  dawdle(VEC == 4 ? 0 : VEC == 2 ? 30 : 60);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n / VEC) return;
  Pack p = ((const Pack*)x)[i];
  for (int k = 0; k < VEC; ++k) p.v[k] *= 2;
  ((Pack*)y)[i] = p;
}
