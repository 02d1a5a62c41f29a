// Lays the patches of a 3-D convolution out as columns, as PyTorch's vol2col does:
//
//   out[channel][kd][kh][kw][z][y][x] = in[channel][z * STRIDE_D - PADDING_D + kd * DILATION_D][...][...]
//
// with zeros outside the volume. A thread owns VECTOR neighbouring x, for LINES of the window's (kd, kh)
// lines. The taps of a line overlap, and the compiler loads each of their elements once.
#include "pack.cuh"

template <int kWindow, int kStride, int kPadding, int kDilation>
struct Axis {
  static_assert(kWindow >= 1 && kStride >= 1 && kDilation >= 1 && kPadding >= 0,
                "a window, a stride and a dilation must be at least 1, and a padding at least 0");

  __device__ static int out_size(int size) {
    return (0U + size + 2 * kPadding - kDilation * (kWindow - 1) - 1) / kStride + 1;
  }

  // A position before the volume wraps around, so one comparison with the size finds both paddings.
  __device__ static unsigned source(unsigned position, int tap) {
    return position * kStride - kPadding + tap * kDilation;
  }
};

using Z = Axis<WINDOW_D, STRIDE_D, PADDING_D, DILATION_D>;
using Y = Axis<WINDOW_H, STRIDE_H, PADDING_H, DILATION_H>;
using X = Axis<WINDOW_W, STRIDE_W, PADDING_W, DILATION_W>;

__global__ void __launch_bounds__(BLOCK)
    vol2col(int64 channels, int depth, int height, int width, T* __restrict__ out, const T* __restrict__ in) {
  constexpr int kLines = WINDOW_D * WINDOW_H;
  const int out_depth = Z::out_size(depth), out_height = Y::out_size(height), out_width = X::out_size(width);
  int64 channel = thread_index();
  const int left = take_coordinate(channel, ceil_div(out_width, VECTOR)) * VECTOR;
  const int y = take_coordinate(channel, out_height), z = take_coordinate(channel, out_depth);
  const unsigned first_line = take_coordinate(channel, kLines / LINES) * LINES;
  if (channel >= channels) return;

  const int64 volume = int64{out_depth} * out_height * out_width;
  out += (channel * kLines + first_line) * WINDOW_W * volume + (int64{z} * out_height + y) * out_width + left;
  const unsigned first_x = X::source(left, 0);

#pragma unroll(WINDOW_W <= 8 ? LINES : 1)
  for (int line = 0; line < LINES; ++line) {
    const unsigned in_z = Z::source(z, (first_line + line) / WINDOW_H);
    const unsigned in_y = Y::source(y, (first_line + line) % WINDOW_H);
    const unsigned length = in_z < depth && in_y < height ? width : 0;
    const T* const from = in + ((channel * depth + in_z) * height + in_y) * width + static_cast<int>(first_x);

    constexpr int kTaps = WINDOW_W <= 8 ? WINDOW_W : 1;  // All their loads come before their first store.
    for (int first_tap = 0; first_tap < WINDOW_W; first_tap += kTaps) {
      T taps[kTaps][VECTOR];
#pragma unroll
      for (int i = 0; i < kTaps * VECTOR; ++i) {
        const int step = i % VECTOR * STRIDE_W + (first_tap + i / VECTOR) * DILATION_W;
        taps[i / VECTOR][i % VECTOR] = first_x + step < length ? from[step] : T{};
      }
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap, out += volume)
        Pack<T, VECTOR>::of([&](int v) { return taps[tap][v]; }).store(out, out_width - left);
    }
  }
}

#ifdef AUTOTUNE_REFERENCE
__global__ void vol2col_reference(int64 channels, int depth, int height, int width, T* out, const T* in) {
  const int out_depth = Z::out_size(depth), out_height = Y::out_size(height), out_width = X::out_size(width);
  const int64 total = channels * WINDOW_D * WINDOW_H * WINDOW_W * out_depth * out_height * out_width;
  for (int64 i = thread_index(); i < total; i += thread_count()) {
    int64 channel = i;
    const int x = take_coordinate(channel, out_width), y = take_coordinate(channel, out_height);
    const int z = take_coordinate(channel, out_depth);
    const unsigned in_x = X::source(x, take_coordinate(channel, WINDOW_W));
    const unsigned in_y = Y::source(y, take_coordinate(channel, WINDOW_H));
    const unsigned in_z = Z::source(z, take_coordinate(channel, WINDOW_D));
    const bool inside = in_z < depth && in_y < height && in_x < width;
    out[i] = inside ? in[((channel * depth + in_z) * height + in_y) * width + in_x] : T{};
  }
}
#endif
