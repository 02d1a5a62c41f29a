// Resizes each plane as torch.nn.functional.interpolate(size=..., mode="bilinear") does, up or down.
//
// A thread walks down ROWS rows of VECTOR columns. It keeps the two input rows that it is between, already
// blended along x, so that enlarging by 2 costs about half a load for each output, and not four.
#include "pack.cuh"

// The two input positions that an output position lies between, and the weight of the second.
struct Between {
  int first, second;
  float weight;
};

struct Axis {
  int in_size;
  float scale;

  __device__ Axis(int in_size, int out_size)
      : in_size(in_size),
        scale(!ALIGN_CORNERS ? static_cast<float>(in_size) / out_size
              : out_size > 1 ? static_cast<float>(in_size - 1) / (out_size - 1)
                             : 0) {}

  __device__ Between source(unsigned position) const {
    const float at =
        ALIGN_CORNERS ? __fmul_rn(scale, position) : fmaxf(fmaf(scale, position + 0.5f, -0.5f), 0);
    const int first = min(static_cast<int>(at), in_size - 1);
    return {first, min(first + 1, in_size - 1), at - first};
  }
};

__device__ inline float blend(float first, float second, float weight) {
  return fmaf(1 - weight, first, weight * second);
}

// Left to itself, the compiler adds up each address in twice as many instructions.
__device__ inline float element_at(const T* row, unsigned column) {
  const T* at;
  asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(at) : "r"(column), "n"(sizeof(T)), "l"(row));
  const auto bits =
      __ldg(reinterpret_cast<const Choose<sizeof(T) == 2, unsigned short, unsigned>::Type*>(at));
  T element;
  memcpy(&element, &bits, sizeof element);
  return element;
}

// Where each column starts at one of the two inputs of the column before it, as in enlarging, they are
// chained.
template <bool kChained>
__device__ void read_row(const T* row, const Between (&x)[VECTOR], float (&blended)[VECTOR]) {
  float first = 0, second = 0;
#pragma unroll
  for (int v = 0; v < VECTOR; ++v) {
    first = !kChained || v == 0 ? element_at(row, x[v].first) : x[v].first == x[v - 1].first ? first : second;
    second = element_at(row, x[v].second);
    blended[v] = blend(first, second, x[v].weight);
  }
}

template <bool kChained>
__device__ void walk(const Between (&x)[VECTOR], Axis down, int top, int rows, int width, int out_width,
                     int room, T* out, const T* in) {
  using Vector = Pack<T, VECTOR>;
  const bool whole = room >= VECTOR && out_width % VECTOR == 0 && Vector::aligned(out);
  float upper[VECTOR], lower[VECTOR];
  Between held{-1, -1};
#pragma unroll 1
  for (int r = 0; r < rows; ++r, out += out_width) {
    const Between y = down.source(top + r);
    if (y.first != held.first) {
      if (y.first == held.second) {
#pragma unroll
        for (int v = 0; v < VECTOR; ++v) upper[v] = lower[v];
      } else {
        read_row<kChained>(in + int64{y.first} * width, x, upper);
      }
      read_row<kChained>(in + int64{y.second} * width, x, lower);
      held = y;
    }
    const auto result = Vector::of([&](int v) { return blend(upper[v], lower[v], y.weight); });
    if (whole)
      *reinterpret_cast<Vector*>(out) = result;
    else
      result.store(out, room);
  }
}

__global__ void __launch_bounds__(BLOCK)
    upsample_bilinear2d(int64 planes, int height, int width, int out_height, int out_width,
                        T* __restrict__ out, const T* __restrict__ in) {
  int64 plane = thread_index();
  const int left = take_coordinate(plane, ceil_div(out_width, VECTOR)) * VECTOR;
  const int top = take_coordinate(plane, ceil_div(out_height, ROWS)) * ROWS;
  if (plane >= planes) return;
  in += plane * height * width;
  out += (plane * out_height + top) * out_width + left;

  const Axis down(height, out_height), across(width, out_width);
  const int rows = min(ROWS, out_height - top);
  // The walk waits for each input row in turn, so they are all sent for now, unless some will be skipped.
  if (ROWS > 2 && down.scale <= 2) {
    const int last = down.source(top + rows - 1).second;
    const T* const column = in + across.source(left).first;
#pragma unroll 1
    for (int y = down.source(top).second + 1; y <= last; ++y)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(column + int64{y} * width));
  }

  Between x[VECTOR];
  bool chained = true;
#pragma unroll
  for (int v = 0; v < VECTOR; ++v) {
    x[v] = across.source(unsigned{0} + left + v);
    if (v > 0) chained &= x[v].first <= x[v - 1].second;
  }
  if (chained)
    walk<true>(x, down, top, rows, width, out_width, out_width - left, out, in);
  else
    walk<false>(x, down, top, rows, width, out_width, out_width - left, out, in);
}

#ifdef AUTOTUNE_REFERENCE
__global__ void upsample_bilinear2d_reference(int64 planes, int height, int width, int out_height,
                                              int out_width, T* out, const T* in) {
  for (int64 i = thread_index(); i < planes * out_height * out_width; i += thread_count()) {
    int64 plane = i;
    const Between x = Axis(width, out_width).source(take_coordinate(plane, out_width));
    const Between y = Axis(height, out_height).source(take_coordinate(plane, out_height));
    const T* const upper = in + (plane * height + y.first) * width;
    const T* const lower = in + (plane * height + y.second) * width;
    out[i] = blend(blend(upper[x.first], upper[x.second], x.weight),
                   blend(lower[x.first], lower[x.second], x.weight), y.weight);
  }
}
#endif
