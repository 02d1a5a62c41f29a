// c = alpha * a * b + beta * c, for row-major a (m by k), b (k by n) and c (m by n). All arithmetic is
// float32. As in BLAS, c is not read where beta is 0.
//
// A block computes TILE_M by TILE_N of c, a thread THREAD_M by THREAD_N of that, in registers. Slices of a
// and b, TILE_K deep, pass through a ring of STAGES buffers in shared memory, so that copies run ahead of the
// arithmetic. In turn, each step's operands are read from there while the step before it is multiplied.

using int64 = long long;

constexpr int kThreads = TILE_M / THREAD_M * (TILE_N / THREAD_N);

// A warp is LANES_M by kLanesN threads. Each owns 4 by 4 squares that interleave with its neighbours', so
// that the warp reads consecutive float4s from shared memory, free of bank conflicts.
constexpr int kLanesN = 32 / LANES_M;
constexpr int kWarpM = LANES_M * THREAD_M, kWarpN = kLanesN * THREAD_N;

struct Stage {
  float a[TILE_K][TILE_M + 4];  // Transposed. The padding spreads a warp's copies over all banks.
  float b[TILE_K][TILE_N];
};

// Copies kFloats floats to shared memory, or zeros if they do not exist. From compute capability 8.0 on, the
// copy is asynchronous and needs no registers.
template <int kFloats>
__device__ inline void copy(float* to, const float* from, bool exists = true) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if (kFloats == 4)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(exists * 16));
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from), "r"(exists * 4));
#else
  if (kFloats == 4)
    *reinterpret_cast<float4*>(to) = exists ? __ldg(reinterpret_cast<const float4*>(from)) : float4{};
  else
    *to = exists ? __ldg(from) : 0;
#endif
}

__device__ inline void end_group_of_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

// Returns once the whole block can read the oldest stage that was being filled.
__device__ inline void await_stage() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
  __syncthreads();
}

// One thread's part in bringing the slices of a and b into shared memory, one slice after another.
class Feeder {
 public:
  __device__ Feeder(int m, int n, int k, int top, int left, const float* a, const float* b)
      : a_(a + int64{top + a_row()} * k + a_column()),
        b_(b + int64{b_row()} * n + left + b_column()),
        n_(n),
        k_(k),
        rows_left_(m - top - a_row()),
        columns_left_(n - left - b_column()),
        depth_left_(k),
        whole_(m - top >= TILE_M && n - left >= TILE_N && n % 4 == 0 &&
               reinterpret_cast<size_t>(b) % 16 == 0) {}

  __device__ void feed(Stage& stage) {
    if (whole_ && depth_left_ >= TILE_K)
      copy_slice<false>(stage);
    else if (depth_left_ > 0)
      copy_slice<true>(stage);
    end_group_of_copies();
    a_ += TILE_K;
    b_ += int64{n_} * TILE_K;
    depth_left_ -= TILE_K;
  }

 private:
  // A warp takes 4 rows of 8 floats of a at once, and consecutive float4s of b.
  static constexpr int kRowsOfA = kThreads / 8, kRowsOfB = kThreads / (TILE_N / 4);
  __device__ static int a_row() { return threadIdx.x / 8; }
  __device__ static int a_column() { return threadIdx.x % 8; }
  __device__ static int b_row() { return threadIdx.x / (TILE_N / 4); }
  __device__ static int b_column() { return threadIdx.x % (TILE_N / 4) * 4; }

  template <bool kChecked>
  __device__ void copy_slice(Stage& stage) const {
#pragma unroll
    for (int y = 0; y < TILE_M; y += kRowsOfA)
#pragma unroll
      for (int x = 0; x < TILE_K; x += 8)
        copy<1>(&stage.a[a_column() + x][a_row() + y], a_ + int64{y} * k_ + x,
                !kChecked || (y < rows_left_ && a_column() + x < depth_left_));
#pragma unroll
    for (int y = 0; y < TILE_K; y += kRowsOfB) {
      float* const to = &stage.b[b_row() + y][b_column()];
      const float* const from = b_ + int64{y} * n_;
      if (!kChecked) copy<4>(to, from);
#pragma unroll
      for (int x = 0; x < (kChecked ? 4 : 0); ++x)
        copy<1>(to + x, from + x, x < columns_left_ && b_row() + y < depth_left_);
    }
  }

  const float *a_, *b_;
  int n_, k_, rows_left_, columns_left_, depth_left_;
  bool whole_;  // The tile lies within c, and the rows of b are aligned for float4.
};

// What a thread needs of one column of a and one row of b.
struct Operands {
  alignas(16) float a[THREAD_M], b[THREAD_N];

  __device__ void read(const Stage& stage, int step, int row, int column) {
#pragma unroll
    for (int i = 0; i < THREAD_M; i += 4)
      reinterpret_cast<float4&>(a[i]) = reinterpret_cast<const float4&>(stage.a[step][row + i * LANES_M]);
#pragma unroll
    for (int j = 0; j < THREAD_N; j += 4)
      reinterpret_cast<float4&>(b[j]) = reinterpret_cast<const float4&>(stage.b[step][column + j * kLanesN]);
  }
};

__device__ inline float scaled(float alpha, float sum, float beta, const float& old) {
  return beta == 0 ? alpha * sum : alpha * sum + beta * old;
}

// Writes the first `room` of four neighbouring results.
__device__ inline void write(float* c, int room, const float* sums, float alpha, float beta) {
  if (room >= 4 && reinterpret_cast<size_t>(c) % 16 == 0) {
    const float4 old = beta == 0 ? float4{} : *reinterpret_cast<float4*>(c);
    *reinterpret_cast<float4*>(c) = {alpha * sums[0] + beta * old.x, alpha * sums[1] + beta * old.y,
                                     alpha * sums[2] + beta * old.z, alpha * sums[3] + beta * old.w};
    return;
  }
#pragma unroll
  for (int x = 0; x < 4; ++x)
    if (x < room) c[x] = scaled(alpha, sums[x], beta, c[x]);
}

__global__ void __launch_bounds__(kThreads, BLOCKS)
    sgemm(int m, int n, int k, float alpha, const float* a, const float* b, float beta, float* c) {
  extern __shared__ float4 shared[];
  Stage* const stages = reinterpret_cast<Stage*>(shared);

  // Blocks go down bands of 8 tiles, so that those which run together share their slices in L2.
  const unsigned tiles_m = (m - 1) / TILE_M + 1, band_size = 8 * ((n - 1) / TILE_N + 1);
  const unsigned band_top = blockIdx.x / band_size * 8, band_height = min(tiles_m - band_top, 8U);
  const int top = (band_top + blockIdx.x % band_size % band_height) * TILE_M;
  const int left = blockIdx.x % band_size / band_height * TILE_N;

  // Pairs of lanes share their part of a, which lets shared memory serve a float4 to the warp in two cycles.
  const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int row = warp / (TILE_N / kWarpN) * kWarpM + lane / 2 % LANES_M * 4;
  const int column = warp % (TILE_N / kWarpN) * kWarpN + (lane / (2 * LANES_M) * 2 + lane % 2) * 4;

  Feeder feeder(m, n, k, top, left, a, b);
#pragma unroll 1
  for (int stage = 0; stage < STAGES - 1; ++stage) feeder.feed(stages[stage]);
  await_stage();

  float sums[THREAD_M][THREAD_N] = {};
  Operands operands[2];
  Stage *reading = stages, *writing = stages + STAGES - 1;
  operands[0].read(*reading, 0, row, column);
#pragma unroll 1
  for (int depth = k; depth > 0; depth -= TILE_K) {
    feeder.feed(*writing);
#pragma unroll
    for (int step = 0; step < TILE_K; ++step) {
      if (step == TILE_K - 1) {
        await_stage();
        writing = reading;
        reading = reading == stages + STAGES - 1 ? stages : reading + 1;
      }
      operands[(step + 1) % 2].read(*reading, (step + 1) % TILE_K, row, column);
      const Operands& now = operands[step % 2];
#pragma unroll
      for (int i = 0; i < THREAD_M; ++i)
#pragma unroll
        for (int along = 0; along < THREAD_N; ++along) {
          const int j = i % 2 == 0 ? along : THREAD_N - 1 - along;  // To and fro: each reuses an operand.
          sums[i][j] = fmaf(now.a[i], now.b[j], sums[i][j]);
        }
    }
  }

#pragma unroll
  for (int i = 0; i < THREAD_M; ++i) {
    const int y = row + i / 4 * 4 * LANES_M + i % 4;
#pragma unroll
    for (int j = 0; j < THREAD_N; j += 4) {
      const int x = column + j * kLanesN;
      if (y < m - top) write(c + int64{top + y} * n + left + x, n - left - x, &sums[i][j], alpha, beta);
    }
  }
}

#ifdef AUTOTUNE_REFERENCE
__global__ void sgemm_reference(int m, int n, int k, float alpha, const float* a, const float* b, float beta,
                                float* c) {
  const int64 at = int64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at >= int64{m} * n) return;
  float sum = 0;
  for (int64 i = 0; i < k; ++i) sum += a[at / n * k + i] * b[i * n + at % n];
  c[at] = scaled(alpha, sum, beta, c[at]);
}
#endif
