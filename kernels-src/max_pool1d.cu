// The maximum of each window along each row, and its position in the row, as torch.nn.functional.max_pool1d
// gives them: the first of equal maxima, or the last NaN.
#include "pack.cuh"

static_assert(WINDOW >= 1 && STRIDE >= 1 && DILATION >= 1, "WINDOW, STRIDE and DILATION must be at least 1");
static_assert(PADDING >= 0 && PADDING <= WINDOW / 2, "PADDING must be 0 to half of WINDOW");

__device__ inline int64 count_windows(int64 length) {
  const int64 count =
      (length + 2 * PADDING - DILATION * (WINDOW - 1) - 1 + (CEIL_MODE ? STRIDE - 1 : 0) + STRIDE) / STRIDE;
  return (count - 1) * STRIDE >= length + PADDING ? count - 1 : count;  // None starts in the right padding.
}

struct Maximum {
  float value;
  int64 index;
};

// There is no branch in here, so the loads of all of a thread's windows are in flight together.
__device__ inline Maximum pool(const T* __restrict__ row, int64 length, int64 window) {
  const int64 start = window * STRIDE - PADDING;
  int best = PADDING > 0 && start < 0 ? ceil_div(static_cast<int>(-start), DILATION) : 0;
  float maximum = minus_infinity();
#pragma unroll(WINDOW <= 16 ? WINDOW : 4)
  for (int k = 0; k < WINDOW; ++k) {
    const int64 at = start + k * DILATION;
    const bool inside = (PADDING == 0 && !CEIL_MODE) || (at >= 0 && at < length);
    const float value = inside ? static_cast<float>(row[at]) : minus_infinity();
    const bool wins = value > maximum || isnan(value);
    maximum = wins ? value : maximum;
    best = wins ? k : best;
  }
  return {maximum, start + best * DILATION};
}

// The outputs of all rows are taken as one array, so that short or odd rows cost no threads and no alignment.
__global__ void __launch_bounds__(BLOCK) max_pool1d(int64 rows, int64 length, T* __restrict__ out,
                                                    int64* __restrict__ indices, const T* __restrict__ in) {
  const int64 windows = count_windows(length), total = rows * windows;
  const int64 first = (int64{blockIdx.x} * UNROLL * BLOCK + threadIdx.x) * VECTOR;

  Maximum maxima[UNROLL][VECTOR];
  int64 row[UNROLL], window[UNROLL];
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
    const int64 at = min(first + u * BLOCK * VECTOR, total - 1);  // Past the end, nothing is stored.
    row[u] = at / windows;
    window[u] = at - row[u] * windows;
  }
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
#pragma unroll
    for (int v = 0; v < VECTOR; ++v) {
      maxima[u][v] = pool(in + row[u] * length, length, window[u]);
      const bool wraps = ++window[u] == windows;
      window[u] = wraps ? 0 : window[u];
      row[u] = min(row[u] + wraps, rows - 1);
    }
  }
#pragma unroll
  for (int u = 0; u < UNROLL; ++u) {
    const int64 at = first + u * BLOCK * VECTOR;
    Pack<T, VECTOR>::of([&](int v) { return maxima[u][v].value; }).store(out + at, total - at);
    Pack<int64, VECTOR>::of([&](int v) { return maxima[u][v].index; }).store(indices + at, total - at);
  }
}

#ifdef AUTOTUNE_REFERENCE
__global__ void max_pool1d_reference(int64 rows, int64 length, T* out, int64* indices, const T* in) {
  const int64 windows = count_windows(length);
  for (int64 i = thread_index(); i < rows * windows; i += thread_count()) {
    int64 at = i % windows * STRIDE - PADDING;
    const int64 end = min(at + DILATION * (WINDOW - 1) + 1, length);
    while (at < 0) at += DILATION;
    Maximum maximum{minus_infinity(), at};
    for (; at < end; at += DILATION) {
      const float value = in[i / windows * length + at];
      if (value > maximum.value || isnan(value)) maximum = {value, at};
    }
    out[i] = maximum.value;
    indices[i] = maximum.index;
  }
}
#endif
