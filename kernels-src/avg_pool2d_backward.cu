// The gradient of torch.nn.functional.avg_pool2d with respect to its input: each input element gets the sum,
// over the windows that hold it, of the window's gradient over its size.
//
// A thread owns a tile of ROWS by VECTOR input elements, and reads each window that meets the tile once.
// Where the tile is a multiple of the stride, the compiler knows which window holds which element.
#include "pack.cuh"

// The windows along one axis.
template <int kWindow, int kStride, int kPadding>
struct Windows {
  static_assert(kWindow >= 1 && kStride >= 1, "a window and a stride must be at least 1");
  static_assert(kPadding >= 0 && kPadding <= kWindow / 2, "a padding must be 0 to half of its window");

  int size;  // Of the input.

  __device__ int count() const {
    const int fitting =
        (0U + size + 2 * kPadding + (CEIL_MODE ? kStride - 1 : 0) + kStride - kWindow) / kStride;
    return min(fitting, static_cast<int>(ceil_div(0U + size + kPadding, kStride)));
  }

  // How many elements window `index` averages over.
  __device__ int extent(int index) const {
    const int start = index * kStride - kPadding;
    return COUNT_INCLUDE_PAD ? min(kWindow - kPadding, size - start) + kPadding
                             : min(kWindow, size - start) + min(start, 0);
  }

  // The windows that may meet `kTile` elements from `start`, which is a multiple of kTile.
  template <int kTile>
  struct Near {
    static constexpr bool kInStep = kTile % kStride == 0;
    static constexpr int kCount =
        kInStep ? (kTile - 1 + kPadding) / kStride + (kWindow - 1 - kPadding) / kStride + 1
                : (kTile + kWindow - 2) / kStride + 1;
    static constexpr int kUnroll = kCount <= 10 ? kCount : 1;

    int first;   // It may be negative, and the last may be past the end.
    int offset;  // Where it starts, from the start of the tile.

    __device__ explicit Near(unsigned start) {
      const int phase = kInStep ? 0 : start % kStride;
      const int back = (kWindow - 1 - kPadding - phase + kStride) / kStride - 1;
      first = static_cast<int>(start / kStride) - back;
      offset = -back * kStride - kPadding - phase;
    }

    __device__ bool holds(int window, int element) const {
      return static_cast<unsigned>(element - offset - window * kStride) < kWindow;
    }
  };
};

// A window past the end has no extent, and its gradient is 0.
__device__ inline float reciprocal_of(int extent) {
  float result = max(1, extent);
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(result));
  return result;
}

using Down = Windows<WINDOW_H, STRIDE_H, PADDING_H>;
using Across = Windows<WINDOW_W, STRIDE_W, PADDING_W>;

__global__ void __launch_bounds__(BLOCK)
    avg_pool2d_backward(int64 planes, int height, int width, T* __restrict__ grad_in,
                        const T* __restrict__ grad_out) {
  int64 plane = thread_index();
  const int left = take_coordinate(plane, ceil_div(width, VECTOR)) * VECTOR;
  const int top = take_coordinate(plane, ceil_div(height, ROWS)) * ROWS;
  if (plane >= planes) return;

  const Down down{height};
  const Across across{width};
  const unsigned out_height = down.count(), out_width = across.count();
  const Down::Near<ROWS> ys(top);
  const Across::Near<VECTOR> xs(left);
  grad_out += (plane * out_height + ys.first) * out_width + xs.first;

  float sums[ROWS][VECTOR] = {};
  constexpr int kUnrollDown = ys.kUnroll, kUnrollAcross = xs.kUnroll;
#pragma unroll(kUnrollDown)
  for (int j = 0; j < ys.kCount; ++j) {
    const bool has_row = static_cast<unsigned>(ys.first + j) < out_height;
    float of_row[VECTOR] = {};
#pragma unroll(kUnrollAcross)
    for (int i = 0; i < xs.kCount; ++i) {
      const bool exists = has_row && static_cast<unsigned>(xs.first + i) < out_width;
      const T gradient = exists ? grad_out[int64{j} * out_width + i] : T{};
      const float share = gradient * reciprocal_of(across.extent(xs.first + i));
#pragma unroll
      for (int v = 0; v < VECTOR; ++v)
        if (xs.holds(i, v)) of_row[v] += share;
    }
    const float weight = reciprocal_of(down.extent(ys.first + j));
#pragma unroll
    for (int at = 0; at < ROWS * VECTOR; ++at)
      if (ys.holds(j, at / VECTOR)) sums[at / VECTOR][at % VECTOR] += weight * of_row[at % VECTOR];
  }

  grad_in += (plane * height + top) * width + left;
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    const auto result = Pack<T, VECTOR>::of([&](int v) { return sums[r][v]; });
    if (r < height - top) result.store(grad_in + int64{r} * width, width - left);
  }
}

#ifdef AUTOTUNE_REFERENCE
__global__ void avg_pool2d_backward_reference(int64 planes, int height, int width, T* grad_in,
                                              const T* grad_out) {
  const Down down{height};
  const Across across{width};
  for (int64 at = thread_index(); at < planes * height * width; at += thread_count()) {
    int64 plane = at;
    const int x = take_coordinate(plane, width) + PADDING_W, y = take_coordinate(plane, height) + PADDING_H;
    float sum = 0;
    for (int j = min(y / STRIDE_H, down.count() - 1); j >= 0 && y - j * STRIDE_H < WINDOW_H; --j)
      for (int i = min(x / STRIDE_W, across.count() - 1); i >= 0 && x - i * STRIDE_W < WINDOW_W; --i)
        sum += grad_out[(plane * down.count() + j) * across.count() + i] /
               (static_cast<float>(down.extent(j)) * across.extent(i));
    grad_in[at] = sum;
  }
}
#endif
