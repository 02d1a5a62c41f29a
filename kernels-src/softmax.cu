// out[row] = exp(in[row] - max) / sum of the same, for each row.
//
// blockDim.x threads share a row, a power of two that the spec fits to the row's length, and blockDim.y rows
// share a block. A row that fits those threads' registers is read once. A longer one is read twice, in
// chunks: first for a running maximum and sum, and then to be written.
#include "rows.cuh"

// What to subtract before exp. Where all elements so far are -inf, that must not be -inf too.
__device__ inline float shift_for(float maximum) { return maximum == minus_infinity() ? 0 : maximum; }

// __expf takes three more instructions, to give results under 2^-126. Only float32 has the time for those.
__device__ inline float exp_of(float x) {
  if (sizeof(T) == 4) return __expf(x);
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.442695041f));
  return x;
}

__shared__ float maxima[BLOCK / 32], sums[BLOCK / 32];

template <int kLanes, int kItems>
__device__ void softmax_of(Row<kLanes, kItems> row, T* __restrict__ out, const T* __restrict__ in) {
  Pack<T, kLanes> x[kItems];
  float powers[kItems * kLanes];  // Of the chunk in `x`.
  const auto raise_chunk = [&](float shift) {
#pragma unroll
    for (int i = 0; i < row.kCount; ++i) powers[i] = exp_of(x[i / kLanes][i % kLanes] - shift);
  };

  float maximum = minus_infinity(), sum = 0;
#pragma unroll 1
  do {
    row.load(x, in + row.start, minus_infinity());
    const float before = maximum;
#pragma unroll
    for (int i = 0; i < row.kCount; ++i) maximum = fmaxf(maximum, x[i / kLanes][i % kLanes]);
    sum *= exp_of(before - shift_for(maximum));
    raise_chunk(shift_for(maximum));
#pragma unroll
    for (int i = 0; i < row.kCount; ++i) sum += powers[i];
  } while (row.forward());

  const float shift = shift_for(across_row(maximum, maxima, [](float a, float b) { return fmaxf(a, b); }));
  const float weight = exp_of(maximum - shift);  // Of this thread's powers.
  const float scale = weight / across_row(sum * weight, sums, [](float a, float b) { return a + b; });

  // Backwards, since the last chunk is still in registers and those before it are the likeliest to be cached.
#pragma unroll 1
  for (;;) {
#pragma unroll
    for (int i = 0; i < kItems; ++i) x[i] = x[i].of([&](int v) { return powers[i * kLanes + v] * scale; });
    row.store(x, out + row.start);
    if (!row.backward()) break;
    row.load(x, in + row.start);
    raise_chunk(shift_for(maximum));
  }
}

__global__ void __launch_bounds__(BLOCK)
    softmax(int64 rows, int64 columns, T* __restrict__ out, const T* __restrict__ in) {
  with_row(
      rows, columns, [&](auto row) { softmax_of(row, out, in); }, out, in);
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
