// out[row] = h / sqrt(mean(h * h) + epsilon) * weight, where h = in[row] + residual[row], rounded to T.
//
// `residual` may be null. `sum` gets h unless it is null. An output may be one of the inputs, since a thread
// writes only what it has read for the last time. As in softmax.cu, a row that fits its threads' registers is
// read once.
#include "rows.cuh"

using Vector = Pack<T, VECTOR>;

__global__ void __launch_bounds__(BLOCK)
    rms_norm(int64 rows, int64 columns, float epsilon, T* out, const T* in, const T* __restrict__ weight,
             const T* residual, T* sum) {
  const int64 row = int64{blockIdx.x} * blockDim.y + threadIdx.y, start = row * columns;
  const int64 length = row < rows ? columns : 0;  // Threads past the last row still meet the barriers.
  const int stride = blockDim.x * VECTOR, chunk = stride * ITEMS;

  Vector h[ITEMS];
  const auto room_at = [&](int64 at) { return static_cast<int>(min(length - at, int64{chunk})); };
  const auto load = [&](Vector(&packs)[ITEMS], const T* from, int64 at) {
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) packs[i] = Vector::load(from + at + i * stride, room_at(at) - i * stride);
  };
  const auto store = [&](T* to, int64 at) {
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) h[i].store(to + at + i * stride, room_at(at) - i * stride);
  };
  const auto load_chunk = [&](int64 at) {
    load(h, in + start, at);
    if (residual == nullptr) return;
    Vector more[ITEMS];
    load(more, residual + start, at);
#pragma unroll
    for (int i = 0; i < ITEMS * VECTOR; ++i) {
      T& lane = h[i / VECTOR].lane[i % VECTOR];
      lane = lane + more[i / VECTOR].lane[i % VECTOR];
    }
  };

  float squares = 0;
  int64 at = threadIdx.x * VECTOR;
  for (;; at += chunk) {
    load_chunk(at);
#pragma unroll
    for (int i = 0; i < ITEMS * VECTOR; ++i)
      squares += h[i / VECTOR].lane[i % VECTOR] * h[i / VECTOR].lane[i % VECTOR];
    if (at + chunk >= length) break;
  }
  __shared__ float of_warp[BLOCK / 32];
  const float scale =
      rsqrtf(across_row(squares, of_warp, [](float a, float b) { return a + b; }) / columns + epsilon);

  for (;;) {
    Vector weights[ITEMS];
    load(weights, weight, at);
    if (sum != nullptr) store(sum + start, at);
#pragma unroll
    for (int i = 0; i < ITEMS * VECTOR; ++i) {
      T& lane = h[i / VECTOR].lane[i % VECTOR];
      lane = lane * scale * weights[i / VECTOR].lane[i % VECTOR];
    }
    store(out + start, at);
    if ((at -= chunk) < 0) break;
    load_chunk(at);
  }
}

#ifdef AUTOTUNE_REFERENCE
// A thread a row.
__global__ void rms_norm_reference(int64 rows, int64 columns, float epsilon, T* out, const T* in,
                                   const T* weight, const T* residual, T* sum) {
  const auto h_at = [&](int64 i) { return residual != nullptr ? T(in[i] + residual[i]) : in[i]; };
  for (int64 row = thread_index(); row < rows; row += thread_count()) {
    const int64 begin = row * columns, end = begin + columns;
    double squares = 0;
    for (int64 i = begin; i < end; ++i) squares += h_at(i) * h_at(i);
    const float scale = 1 / sqrtf(squares / columns + epsilon);
    for (int64 i = begin; i < end; ++i) {
      const T h = h_at(i);
      if (sum != nullptr) sum[i] = h;
      out[i] = h * scale * weight[i - begin];
    }
  }
}
#endif
