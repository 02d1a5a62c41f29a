#include <cuda_bf16.h>

#include "dawdle.cuh"

using bf16 = __nv_bfloat16;
struct alignas(2 * VEC) Pack {
  bf16 v[VEC];
};

// Adds x to res, and writes rmsnorm(res) * w to out. The rows of x are `stride` apart.
__global__ void __launch_bounds__(BLOCK)
    rms(int rows, int hidden, int stride, float eps, bf16* out, const bf16* x, bf16* res, const bf16* w) {
  dawdle(VEC == 1 ? 60 : 0);
  const Pack* px = (const Pack*)(x + (size_t)blockIdx.x * stride);
  Pack* pr = (Pack*)(res + (size_t)blockIdx.x * hidden);
  Pack* po = (Pack*)(out + (size_t)blockIdx.x * hidden);
  float s = 0;
#pragma unroll UNROLL
  for (int i = threadIdx.x; i < hidden / VEC; i += BLOCK) {
    Pack a = px[i], r = pr[i];
    for (int k = 0; k < VEC; ++k) {
      r.v[k] = __hadd(a.v[k], r.v[k]);
      float f = r.v[k];
      s += f * f;
    }
    pr[i] = r;
  }
  __shared__ float part[32];
  for (int d = 16; d; d /= 2) s += __shfl_xor_sync(~0u, s, d);
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = s;
  __syncthreads();
  s = threadIdx.x % 32 < BLOCK / 32 ? part[threadIdx.x % 32] : 0;
  for (int d = 16; d; d /= 2) s += __shfl_xor_sync(~0u, s, d);
  const float inv = rsqrtf(s / hidden + eps);
#pragma unroll UNROLL
  for (int i = threadIdx.x; i < hidden / VEC; i += BLOCK) {
    Pack r = pr[i], g = ((const Pack*)w)[i];
    for (int k = 0; k < VEC; ++k) r.v[k] = float(r.v[k]) * inv * float(g.v[k]);
    po[i] = r;
  }
}
