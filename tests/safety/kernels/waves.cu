// A block takes ROWS rows and a whole multiprocessor, so the best ROWS follows the count of waves.
__global__ void waves(int rows, const float* x, float* y) {
  for (int r = blockIdx.x * ROWS; r < min(rows, (blockIdx.x + 1) * ROWS); ++r) {
    float v = x[r * 1024 + threadIdx.x];
    for (int k = 0; k < 200; ++k) v = v * 0.999f + 0.001f;
    y[r * 1024 + threadIdx.x] = v;
  }
}
