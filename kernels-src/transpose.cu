// out[column][row] = in[row][column].
//
// A block stages a tile in shared memory, so that both its reads and its writes run along rows.
#include "pack.cuh"

using Vector = Pack<T, VECTOR>;

// Shared memory holds 32-bit words. Each has the elements of one column in so many neighbouring rows.
constexpr int kFold = Vector::kInWord;
using Column = Pack<T, kFold>;

template <class Row>
__device__ Column column_of(const Row* rows, int x) {
  Pack<T, Row::kInWord> column;
  if constexpr (Row::kInWord == 1)
    column.word[0] = rows[0].word[x];
  else
    column.word[0] = __byte_perm(rows[0].word[x / 2], rows[1].word[x / 2], x % 2 == 0 ? 0x5410 : 0x7632);
  return column;
}

__global__ void __launch_bounds__(BLOCK)
    transpose(int64 rows, int64 columns, T* __restrict__ out, const T* __restrict__ in) {
  // A row is an odd number of 4-byte banks long, which spreads a column over all banks.
  __shared__ Column tile[TILE_ROWS / kFold][TILE_COLUMNS + 1];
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

  const auto transpose_tile = [&](auto load, auto store) {
    Vector packs[kPacks];
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      const unsigned at = (p / kFold * BLOCK + threadIdx.x) * VECTOR;
      packs[p] = load(at / TILE_COLUMNS * kFold + p % kFold, at % TILE_COLUMNS);
    }
#pragma unroll
    for (int p = 0; p < kPacks; p += kFold) {
      const unsigned at = (p / kFold * BLOCK + threadIdx.x) * VECTOR;
#pragma unroll
      for (int v = 0; v < VECTOR; ++v)
        tile[at / TILE_COLUMNS][at % TILE_COLUMNS + v] = column_of(packs + p, v);
    }
    __syncthreads();
#pragma unroll
    for (int p = 0; p < kPacks; ++p) {
      const unsigned at = (p * BLOCK + threadIdx.x) * VECTOR, x = at / TILE_ROWS, y = at % TILE_ROWS;
#pragma unroll
      for (int w = 0; w < Vector::kWords; ++w) packs[p].word[w] = tile[y / kFold + w][x].word[0];
      store(packs[p], y, x);
    }
  };
  if (height == TILE_ROWS && width == TILE_COLUMNS && (rows | columns) % VECTOR == 0 && Vector::aligned(in) &&
      Vector::aligned(out))
    transpose_tile([&](int y, int x) { return *reinterpret_cast<const Vector*>(in + y * columns + x); },
                   [&](Vector pack, int y, int x) { *reinterpret_cast<Vector*>(out + x * rows + y) = pack; });
  else
    transpose_tile(
        [&](int y, int x) { return Vector::load(in + y * columns + x, y < height ? width - x : 0); },
        [&](Vector pack, int y, int x) { pack.store(out + x * rows + y, x < width ? height - y : 0); });
}

#ifdef AUTOTUNE_REFERENCE
__global__ void transpose_reference(int64 rows, int64 columns, T* out, const T* in) {
  for (int64 i = thread_index(); i < rows * columns; i += thread_count())
    out[i % columns * rows + i / columns] = in[i];
}
#endif
