// out[i] = OP, where OP is an expression of a, b and c: element i of each input. `out` may be an input too.

struct alignas(sizeof(float) * VECTOR) Pack {
  float lane[VECTOR];
};

__device__ inline float apply([[maybe_unused]] float a, [[maybe_unused]] float b, [[maybe_unused]] float c) {
  return OP;
}

__device__ inline void apply_one(long long i, float* out, const float* a, const float* b, const float* c) {
  out[i] = apply(a[i], INPUTS > 1 ? b[i] : 0, INPUTS > 2 ? c[i] : 0);
}

__global__ void __launch_bounds__(BLOCK)
    pointwise(long long n, float* out, const float* a, const float* b, const float* c) {
  constexpr int kTile = BLOCK * VECTOR * UNROLL;
  const long long start = static_cast<long long>(blockIdx.x) * kTile;
  const size_t addresses =
      size_t(out) | size_t(a) | (INPUTS > 1 ? size_t(b) : 0) | (INPUTS > 2 ? size_t(c) : 0);

  // The last tile, and all of them if a pointer is aligned only to its element.
  if (start + kTile > n || addresses % sizeof(Pack) != 0) {
    for (long long i = start + threadIdx.x; i < min(start + kTile, n); i += BLOCK) apply_one(i, out, a, b, c);
    return;
  }

  // All loads come before the first store, so that they are in flight together.
  Pack x[UNROLL], y[UNROLL] = {}, z[UNROLL] = {};
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
    const int at = u * BLOCK + threadIdx.x;
    x[u] = reinterpret_cast<const Pack*>(a + start)[at];
    if (INPUTS > 1) y[u] = reinterpret_cast<const Pack*>(b + start)[at];
    if (INPUTS > 2) z[u] = reinterpret_cast<const Pack*>(c + start)[at];
  }
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
#pragma unroll
    for (int v = 0; v < VECTOR; ++v) x[u].lane[v] = apply(x[u].lane[v], y[u].lane[v], z[u].lane[v]);
    reinterpret_cast<Pack*>(out + start)[u * BLOCK + threadIdx.x] = x[u];
  }
}

#ifdef AUTOTUNE_REFERENCE
__global__ void pointwise_reference(long long n, float* out, const float* a, const float* b, const float* c) {
  const long long threads = static_cast<long long>(gridDim.x) * blockDim.x;
  for (long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += threads)
    apply_one(i, out, a, b, c);
}
#endif
