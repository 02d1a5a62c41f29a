// out[i] = OP, where OP is an expression of a, b and c: element i of each input, as a float. `out` may be one
// of the inputs.
#include "pack.cuh"

static_assert(INPUTS >= 1 && INPUTS <= 3, "INPUTS must be 1, 2 or 3");

using Vector = Pack<T, VECTOR>;

__device__ inline float apply([[maybe_unused]] float a, [[maybe_unused]] float b, [[maybe_unused]] float c) {
  return OP;
}

__device__ inline void apply_one(int64 i, T* out, const T* a, const T* b, const T* c) {
  out[i] = apply(a[i], INPUTS > 1 ? b[i] : T{}, INPUTS > 2 ? c[i] : T{});
}

__global__ void __launch_bounds__(BLOCK) pointwise(int64 n, T* out, const T* a, const T* b, const T* c) {
  constexpr int kTile = BLOCK * VECTOR * UNROLL;
  const int64 start = int64{blockIdx.x} * kTile;
  const bool aligned = Vector::aligned(out) && Vector::aligned(a) && (INPUTS < 2 || Vector::aligned(b)) &&
                       (INPUTS < 3 || Vector::aligned(c));

  // The last tile, and all of them if a pointer is aligned only to its element.
  if (start + kTile > n || !aligned) {
    for (int64 i = start + threadIdx.x; i < min(start + kTile, n); i += BLOCK) apply_one(i, out, a, b, c);
    return;
  }

  // All loads come before the first store, so that they are in flight together.
  Vector x[UNROLL], y[UNROLL] = {}, z[UNROLL] = {};
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
    const int at = u * BLOCK + threadIdx.x;
    x[u] = reinterpret_cast<const Vector*>(a + start)[at];
    if (INPUTS > 1) y[u] = reinterpret_cast<const Vector*>(b + start)[at];
    if (INPUTS > 2) z[u] = reinterpret_cast<const Vector*>(c + start)[at];
  }
#pragma unroll
  for (int u = 0; u < UNROLL; ++u)
    reinterpret_cast<Vector*>(out + start)[u * BLOCK + threadIdx.x] =
        Vector::of([&](int v) { return apply(x[u][v], y[u][v], z[u][v]); });
}

#ifdef AUTOTUNE_REFERENCE
__global__ void pointwise_reference(int64 n, T* out, const T* a, const T* b, const T* c) {
  for (int64 i = thread_index(); i < n; i += thread_count()) apply_one(i, out, a, b, c);
}
#endif
