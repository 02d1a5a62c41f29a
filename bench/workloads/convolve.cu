// 21x21 filter over a padded image, with every tap of every output unrolled. A compile takes seconds, and the
// largest tiles take longest.
constexpr int kTaps = 21;
constexpr int kTileW = block_size_x * tile_x;
constexpr int kTileH = block_size_y * tile_y;

__constant__ float weights[kTaps * kTaps];

__global__ void convolve(float* out, const float* in, const float* /*weights*/, int nx, int ny) {
  const int pitch = nx + kTaps - 1, rows = ny + kTaps - 1;
  const int left = blockIdx.x * kTileW, top = blockIdx.y * kTileH;
  const auto load = [&](int r, int c) {
    const float* place = in + min(top + r, rows - 1) * pitch + min(left + c, pitch - 1);
    return read_only ? __ldg(place) : *place;
  };
#if staged
  __shared__ float patch[kTileH + kTaps - 1][kTileW + kTaps - 1 + skew];
  for (int r = threadIdx.y; r < kTileH + kTaps - 1; r += block_size_y)
    for (int c = threadIdx.x; c < kTileW + kTaps - 1; c += block_size_x) patch[r][c] = load(r, c);
  __syncthreads();
  const auto pixel = [&](int r, int c) { return patch[r][c]; };
#else
  const auto pixel = load;
#endif

  // A thread's columns lie side by side, or a block's width apart.
  const auto column = [](int i) { return adjacent ? threadIdx.x * tile_x + i : threadIdx.x + i * block_size_x; };
  const int row = threadIdx.y * tile_y;
  float sums[tile_y][tile_x] = {};
#pragma unroll
  for (int u = 0; u < kTaps; ++u)
#pragma unroll
    for (int v = 0; v < kTaps; ++v)
#pragma unroll
      for (int j = 0; j < tile_y; ++j)
#pragma unroll
        for (int i = 0; i < tile_x; ++i) sums[j][i] += pixel(row + j + u, column(i) + v) * weights[u * kTaps + v];
#pragma unroll
  for (int j = 0; j < tile_y; ++j)
#pragma unroll
    for (int i = 0; i < tile_x; ++i) {
      const int x = left + column(i), y = top + row + j;
      if (x < nx && y < ny) out[y * nx + x] = sums[j][i];
    }
}
