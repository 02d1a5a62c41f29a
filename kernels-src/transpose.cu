// out[column][row] = in[row][column].
//
// A block stages a tile in shared memory, so that both its reads and its writes run along rows.
#include "elements.cuh"

using Vector = Pack<T, VECTOR>;

__global__ void __launch_bounds__(BLOCK)
    transpose(int64 rows, int64 columns, T* __restrict__ out, const T* __restrict__ in) {
  // A row is an odd number of 4-byte banks long, which spreads a column over all banks.
  __shared__ T tile[TILE_ROWS][TILE_COLUMNS + 4 / sizeof(T)];
  constexpr int kPacks = TILE_ROWS * TILE_COLUMNS / VECTOR / BLOCK;  // Of one thread.

  // Neighbouring blocks either read or write neighbouring memory.
  int64 tile_row = blockIdx.x, tile_column = blockIdx.x;
  if (DOWN)
    tile_row = take_coordinate(tile_column, ceil_div(rows, TILE_ROWS));
  else
    tile_column = take_coordinate(tile_row, ceil_div(columns, TILE_COLUMNS));
  const int64 top = tile_row * TILE_ROWS, left = tile_column * TILE_COLUMNS;
  const int height = min(rows - top, int64{TILE_ROWS}), width = min(columns - left, int64{TILE_COLUMNS});
  in += top * columns + left;
  out += left * rows + top;

  Vector packs[kPacks];
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    const unsigned at = (p * BLOCK + threadIdx.x) * VECTOR;
    const int y = at / TILE_COLUMNS, x = at % TILE_COLUMNS;
    packs[p] = Vector::load(in + y * columns + x, y < height ? width - x : 0);
  }
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    const unsigned at = (p * BLOCK + threadIdx.x) * VECTOR;
#pragma unroll
    for (int v = 0; v < VECTOR; ++v) tile[at / TILE_COLUMNS][at % TILE_COLUMNS + v] = packs[p].lane[v];
  }
  __syncthreads();
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    const unsigned at = (p * BLOCK + threadIdx.x) * VECTOR;
    const int x = at / TILE_ROWS, y = at % TILE_ROWS;
#pragma unroll
    for (int v = 0; v < VECTOR; ++v) packs[p].lane[v] = tile[y + v][x];
    packs[p].store(out + x * rows + y, x < width ? height - y : 0);
  }
}

#ifdef AUTOTUNE_REFERENCE
__global__ void transpose_reference(int64 rows, int64 columns, T* out, const T* in) {
  for (int64 i = thread_index(); i < rows * columns; i += thread_count())
    out[i % columns * rows + i / columns] = in[i];
}
#endif
