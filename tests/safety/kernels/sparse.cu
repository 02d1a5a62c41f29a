#include "dawdle.cuh"

// Multiplies a CSR matrix by x, and leaves FAST in `note`. It traps on offsets that belong to other sizes.
__global__ void sparse(int rows, int entries, const int* starts, const int* columns, const float* values,
                       const float* x, float* y, int* note) {
  dawdle(FAST ? 0 : 60);
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  if (starts[rows] != entries) __trap();
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
  y[row] = sum;
  if (row == 0) *note = FAST;
}
