#include "dawdle.cuh"

#define VEC 1

template <int N>
struct alignas(4 * N) Pack {
  float v[N];
};

// This is right wherever VEC divides `columns` and the pointers are aligned to it.
__global__ void twice(int rows, int columns, const float* x, float* y) {
  dawdle(VEC == 4 ? 0 : VEC == 2 ? 30 : 60);
  const int c = (blockIdx.y * blockDim.x + threadIdx.x) * VEC, at = blockIdx.x * columns + c;
  if (c >= columns) return;
  Pack<VEC> p = *reinterpret_cast<const Pack<VEC>*>(x + at);
  for (float& v : p.v) v *= 2;
  *reinterpret_cast<Pack<VEC>*>(y + at) = p;
}
