// Applies a multiply-add to each element so many times. It is bound by memory at one round, and by arithmetic
// at many.
extern "C" __global__ void scale(int n, int rounds, const float* x, float* y) {
  const int first = blockIdx.x * BLOCK * ITEMS + threadIdx.x;
  float values[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; ++i)
    if (const int at = first + i * BLOCK; at < n) values[i] = STREAMING ? __ldcs(x + at) : x[at];
#pragma unroll 20
  for (int round = 0; round < rounds; ++round)
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) values[i] = fmaf(values[i], 0.9999f, 0.01f);
#pragma unroll
  for (int i = 0; i < ITEMS; ++i)
    if (const int at = first + i * BLOCK; at < n)
      STREAMING ? __stcs(y + at, values[i]) : void(y[at] = values[i]);
}
