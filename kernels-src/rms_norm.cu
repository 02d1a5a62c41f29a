// out[row] = h / sqrt(mean(h * h) + epsilon) * weight, where h = in[row] + residual[row], rounded to T.
//
// `residual` may be null. `sum` gets h unless it is null. An output may be one of the inputs, since a thread
// writes only what it has read for the last time. As in softmax.cu, a row that fits its threads' registers is
// read once.
#include "rows.cuh"

__shared__ float of_warp[BLOCK / 32];

template <int kLanes, int kItems>
__device__ void normalise(Row<kLanes, kItems> row, int64 columns, float epsilon, T* out, const T* in,
                          const T* __restrict__ weight, const T* residual, T* sum) {
  Pack<T, kLanes> h[kItems], other[kItems];
  const auto load_chunk = [&] {
    row.load(h, in + row.start);
    if (residual == nullptr) return;
    row.load(other, residual + row.start);
#pragma unroll
    for (int i = 0; i < kItems; ++i) h[i] = h[i].of([&](int v) { return h[i][v] + other[i][v]; });
  };

  float squares = 0;
#pragma unroll 1
  do {
    load_chunk();
#pragma unroll
    for (int i = 0; i < row.kCount; ++i) squares += h[i / kLanes][i % kLanes] * h[i / kLanes][i % kLanes];
  } while (row.forward());
  row.load(other, weight);  // It arrives while the threads wait for each other.
  const float scale =
      rsqrtf(across_row(squares, of_warp, [](float a, float b) { return a + b; }) / columns + epsilon);

#pragma unroll 1
  for (;;) {
    if (sum != nullptr) row.store(h, sum + row.start);
#pragma unroll
    for (int i = 0; i < kItems; ++i) h[i] = h[i].of([&](int v) { return h[i][v] * scale * other[i][v]; });
    row.store(h, out + row.start);
    if (!row.backward()) break;
    load_chunk();
    row.load(other, weight);
  }
}

__global__ void __launch_bounds__(BLOCK)
    rms_norm(int64 rows, int64 columns, float epsilon, T* out, const T* in, const T* __restrict__ weight,
             const T* residual, T* sum) {
  with_row(
      rows, columns, [&](auto row) { normalise(row, columns, epsilon, out, in, weight, residual, sum); }, out,
      in, weight, residual, sum);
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
