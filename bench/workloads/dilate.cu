// The greatest value in each 11x11 window of a padded image. Methods 0 and 1 read every window in full. Method 2
// keeps each row's maxima for all the windows that share it, which pays only where a thread has many rows.
constexpr int kSide = 11;
constexpr int kTileW = block_size_x * tile_x;
constexpr int kTileH = block_size_y * tile_y;
constexpr int kUnroll = unroll_rows;

__global__ void __launch_bounds__(block_size_x* block_size_y, min_blocks)
    dilate(float* __restrict__ out, const float* __restrict__ in, int nx, int ny) {
  const int pitch = nx + kSide - 1, rows = ny + kSide - 1;
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  const int left = (by_columns ? block / gridDim.y : blockIdx.x) * kTileW;
  const int top = (by_columns ? block % gridDim.y : blockIdx.y) * kTileH;
  const auto load = [&](int r, int c) { return in[min(top + r, rows - 1) * pitch + min(left + c, pitch - 1)]; };
#if method == 0
  const auto pixel = load;
#else
  __shared__ float patch[kTileH + kSide - 1][kTileW + kSide - 1];
  for (int r = threadIdx.y; r < kTileH + kSide - 1; r += block_size_y)
    for (int c = threadIdx.x; c < kTileW + kSide - 1; c += block_size_x) patch[r][c] = load(r, c);
  __syncthreads();
  const auto pixel = [&](int r, int c) { return patch[r][c]; };
#endif

  const auto across = [&](int r, int c) {
    float most = pixel(r, c);
#pragma unroll
    for (int v = 1; v < kSide; ++v) most = fmaxf(most, pixel(r, c + v));
    return most;
  };
  const int row = threadIdx.y * tile_y;
#pragma unroll 1
  for (int i = 0; i < tile_x; ++i) {
    const int c = adjacent ? threadIdx.x * tile_x + i : threadIdx.x + i * block_size_x;
    const auto store = [&](int j, float most) {
      if (left + c < nx && top + row + j < ny) out[(top + row + j) * nx + left + c] = most;
    };
#if method == 2
    float maxima[tile_y + kSide - 1];
#pragma unroll
    for (int r = 0; r < tile_y + kSide - 1; ++r) maxima[r] = across(row + r, c);
#pragma unroll
    for (int j = 0; j < tile_y; ++j) {
      float most = maxima[j];
#pragma unroll
      for (int u = 1; u < kSide; ++u) most = fmaxf(most, maxima[j + u]);
      store(j, most);
    }
#else
#pragma unroll 1
    for (int j = 0; j < tile_y; ++j) {
      float most = across(row + j, c);
#pragma unroll kUnroll
      for (int u = 1; u < kSide; ++u) most = fmaxf(most, across(row + j + u, c));
      store(j, most);
    }
#endif
  }
}
