// out[row] = exp(in[row] - max) / sum of the same, for each row.
//
// blockDim.x threads share a row, a power of two that the spec fits to the row's length, and blockDim.y rows
// share a block. A row that fits those threads' registers is read once. A longer one is read twice, in
// chunks: first for a running maximum and sum, and then to be written.
#include "rows.cuh"

using Vector = Pack<T, VECTOR>;

// What to subtract before exp. Where all elements so far are -inf, that must not be -inf too.
__device__ inline float shift_for(float maximum) { return maximum == minus_infinity() ? 0 : maximum; }

__global__ void __launch_bounds__(BLOCK)
    softmax(int64 rows, int64 columns, T* __restrict__ out, const T* __restrict__ in) {
  const int64 row = int64{blockIdx.x} * blockDim.y + threadIdx.y;
  const int64 length = row < rows ? columns : 0;  // Threads past the last row still meet the barriers.
  const int stride = blockDim.x * VECTOR, chunk = stride * ITEMS;
  in += row * columns;
  out += row * columns;

  Vector x[ITEMS];
  const auto room_at = [&](int64 at) { return static_cast<int>(min(length - at, int64{chunk})); };
  const auto load_chunk = [&](int64 at) {
#pragma unroll
    for (int i = 0; i < ITEMS; ++i)
      x[i] = Vector::load(in + at + i * stride, room_at(at) - i * stride, minus_infinity());
  };

  float powers[ITEMS * VECTOR];  // Of the chunk in `x`.
  const auto raise_chunk = [&](float shift) {
#pragma unroll
    for (int i = 0; i < ITEMS * VECTOR; ++i) powers[i] = __expf(x[i / VECTOR].lane[i % VECTOR] - shift);
  };

  float maximum = minus_infinity(), sum = 0;
  int64 at = threadIdx.x * VECTOR;
  for (;; at += chunk) {
    load_chunk(at);
    const float before = maximum;
#pragma unroll
    for (int i = 0; i < ITEMS * VECTOR; ++i) maximum = fmaxf(maximum, x[i / VECTOR].lane[i % VECTOR]);
    const float shift = shift_for(maximum);
    sum *= __expf(before - shift);
    raise_chunk(shift);
#pragma unroll
    for (int i = 0; i < ITEMS * VECTOR; ++i) sum += powers[i];
    if (at + chunk >= length) break;
  }

  __shared__ float maxima[BLOCK / 32], sums[BLOCK / 32];
  const float shift = shift_for(across_row(maximum, maxima, [](float a, float b) { return fmaxf(a, b); }));
  const float weight = __expf(maximum - shift);  // Of this thread's powers.
  const float scale = weight / across_row(sum * weight, sums, [](float a, float b) { return a + b; });

  // Backwards, since the last chunk is still in registers and those before it are the likeliest to be cached.
  for (;;) {
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
#pragma unroll
      for (int v = 0; v < VECTOR; ++v) x[i].lane[v] = powers[i * VECTOR + v] * scale;
      x[i].store(out + at + i * stride, room_at(at) - i * stride);
    }
    if ((at -= chunk) < 0) break;
    load_chunk(at);
    raise_chunk(shift_for(maximum));
  }
}

#ifdef AUTOTUNE_REFERENCE
// A thread a row.
__global__ void softmax_reference(int64 rows, int64 columns, T* out, const T* in) {
  for (int64 row = thread_index(); row < rows; row += thread_count()) {
    const int64 begin = row * columns, end = begin + columns;
    float maximum = minus_infinity();
    for (int64 i = begin; i < end; ++i) maximum = fmaxf(maximum, in[i]);
    double sum = 0;
    for (int64 i = begin; i < end; ++i) sum += expf(in[i] - maximum);
    for (int64 i = begin; i < end; ++i) out[i] = expf(in[i] - maximum) / static_cast<float>(sum);
  }
}
#endif
