// gemm with wgmma and tensor maps, for sm_90.
//
// A block stays on its multiprocessor and takes turn after turn. One thread loads slabs of 128 bytes of k
// into a ring of stages, and runs ahead into the next turn. One or two groups of four warps multiply them.
// The two blocks of a cluster need the same slabs of a, or of b, so they take turns to load those for both.
#pragma once

#include "gemm_tiles.cuh"
#include "hopper.cuh"

struct Hopper {
  static constexpr int kGroups = TILE_M > 64 ? 2 : 1, kThreads = 128 * (1 + kGroups);
  static constexpr int kParts = TILE_M / 64 / kGroups;  // Of 64 rows each, in one group.
  static constexpr int kCount = TILE_N / 2;             // The sums of one part, in one thread.
  static constexpr int kCluster = CLUSTER_M * CLUSTER_N;
  static constexpr int kSlab = 128 / sizeof(T), kStageBytes = 128 * (TILE_M + TILE_N);
  static constexpr int kBoxBytes = 16 * 128;  // Of c. Each warp has two.
  using Sums = float[kParts][kCount];
  using Order = Turns<TILE_M * CLUSTER_M, TILE_N * CLUSTER_N, kSlab>;

  // The turn of this block, within that of its cluster.
  __device__ static Turn turn_of(const Order& order, unsigned index) {
    Turn turn = order[index];
    turn.top += blockIdx.x % CLUSTER_M * TILE_M;
    turn.left += blockIdx.x % CLUSTER_N * TILE_N;
    return turn;
  }
};

// The shared memory of a block, and one thread's place in the ring.
template <bool kMapsC>
struct Ring {
  static constexpr int kBoxesBytes = kMapsC ? Hopper::kGroups * 8 * Hopper::kBoxBytes : 0;
  static constexpr int kStages = (225 * 1024 - kBoxesBytes) / Hopper::kStageBytes;

  unsigned base;  // The swizzle needs it aligned to 1,024 bytes.
  unsigned stage = 0, parity = 0;

  __device__ unsigned a() const { return base + stage * Hopper::kStageBytes; }
  __device__ unsigned b() const { return a() + 128 * TILE_M; }
  __device__ unsigned boxes() const { return base + kStages * Hopper::kStageBytes; }
  __device__ Barrier full() const { return {boxes() + kBoxesBytes + 16 * stage}; }
  __device__ Barrier empty() const { return {full().address + 8}; }

  __device__ void advance() {
    if (++stage == kStages) stage = 0, parity ^= 1;
  }
};

template <bool kMapsC>
__device__ void load_slabs(Ring<kMapsC> ring, const TensorMap& a_map, const TensorMap& b_map,
                           const Job& job) {
  const Hopper::Order order(job);
  const int bytes =
      128 * (min(job.m, TILE_M) + TILE_N);  // Rows of a stage beyond m spoil only their own sums.
  const auto a_policy = cache_policy(false), b_policy = cache_policy(order.down == 1);
  for (unsigned index = blockIdx.x / Hopper::kCluster; index < order.count();
       index += gridDim.x / Hopper::kCluster) {
    const Turn turn = Hopper::turn_of(order, index);
#pragma unroll 1
    for (int slab = turn.first; slab < turn.end; ++slab, ring.advance()) {
      ring.empty().wait(ring.parity ^ 1);
      ring.full().arrive_expecting(bytes);
      if (slab % CLUSTER_M == blockIdx.x % CLUSTER_M)
        load_box<CLUSTER_M>(ring.b(), b_map, turn.left, slab * Hopper::kSlab, ring.full(), b_policy);
      if (slab % CLUSTER_N == blockIdx.x % CLUSTER_N)
        load_box<CLUSTER_N>(ring.a(), a_map, turn.top, slab * Hopper::kSlab, ring.full(), a_policy);
    }
  }
  // The other block must not arrive at the barriers of one that has ended.
#pragma unroll 1
  for (int i = 0; Hopper::kCluster > 1 && i < ring.kStages; ++i, ring.advance())
    ring.empty().wait(ring.parity ^ 1);
}

// Tells the loaders that this warp has read a stage.
__device__ inline void release(Barrier empty) {
  const unsigned lane = threadIdx.x % 32;
  if (lane < Hopper::kCluster) Hopper::kCluster > 1 ? empty.arrive_in(lane) : empty.arrive();
}

__device__ inline void start_slab(float (&sums)[Hopper::kCount], unsigned a, unsigned b, bool adds) {
  const auto of_a = describe_rows(a), of_b = describe_rows(b);
#pragma unroll
  for (int i = 0; i < 4; ++i) start_product<T>(sums, of_a + 2 * i, of_b + 2 * i, adds || i > 0);
}

// One slab's products are always under way while the next are started.
template <bool kMapsC>
__device__ void multiply_halves(Hopper::Sums& sums, Ring<kMapsC>& ring, const Turn& turn, int first_row) {
  Barrier earlier{};
#pragma unroll 1
  for (int slab = turn.first; slab < turn.end; ++slab, ring.advance()) {
    ring.full().wait(ring.parity);
    begin_products();
#pragma unroll
    for (int part = 0; part < Hopper::kParts; ++part)
      start_slab(sums[part], ring.a() + 128 * (first_row + 64 * part), ring.b(), slab > turn.first);
    end_products();
    wait_for_products<1>();
    if (slab > turn.first) release(earlier);
    earlier = ring.empty();
  }
  wait_for_products<0>();
  release(earlier);
#pragma unroll
  for (int part = 0; part < Hopper::kParts; ++part) pin(sums[part]);
}

// The tensor cores add 8-bit products with about 14 bits, so each slab's sums are added to the rest in
// float32. The other group has the tensor cores meanwhile.
template <bool kMapsC>
__device__ void multiply_bytes(Hopper::Sums& sums, Ring<kMapsC>& ring, const Turn& turn, int first_row) {
#pragma unroll
  for (int i = 0; i < Hopper::kParts * Hopper::kCount; ++i) sums[i / Hopper::kCount][i % Hopper::kCount] = 0;
  float of_slab[Hopper::kCount];
#pragma unroll 1
  for (int slab = turn.first; slab < turn.end; ++slab, ring.advance()) {
    ring.full().wait(ring.parity);
#pragma unroll
    for (int part = 0; part < Hopper::kParts; ++part) {
      pin(of_slab);
      begin_products();
      start_slab(of_slab, ring.a() + 128 * (first_row + 64 * part), ring.b(), false);
      end_products();
      wait_for_products<0>();
      pin(of_slab);
      if (part == Hopper::kParts - 1) release(ring.empty());
#pragma unroll
      for (int i = 0; i < Hopper::kCount; ++i) sums[part][i] += of_slab[i];
    }
  }
}

// A warp stores its 16 rows in boxes of 64 columns. It fills one of its two `boxes` while the other leaves.
__device__ inline void store_through_map(const TensorMap& c_map, const float (&sums)[Hopper::kCount], int top,
                                         int left, unsigned boxes, unsigned& stored) {
  const unsigned lane = threadIdx.x % 32;
#pragma unroll
  for (int column = 0; column < TILE_N; column += 64) {
    const unsigned box = boxes + stored++ % 2 * Hopper::kBoxBytes;
    if (lane == 0) wait_for_stores<1>();
    __syncwarp();
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const float* const eight = &sums[column / 2 + 8 * j];
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       box + lane % 16 * 128 + ((2 * j + lane / 16) ^ lane % 8) * 16),
                   "r"(Out::pair(eight[0], eight[1])), "r"(Out::pair(eight[2], eight[3])),
                   "r"(Out::pair(eight[4], eight[5])), "r"(Out::pair(eight[6], eight[7]))
                   : "memory");
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (lane == 0) store_box(c_map, top, left + column, box);
  }
}

template <bool kMapsC>
__device__ void compute_tiles(Ring<kMapsC> ring, const TensorMap& c_map, const Job& job, int warp) {
  const Hopper::Order order(job);
  const int first_row = warp / 4 * Hopper::kParts * 64;
  Hopper::Sums sums;
  unsigned stored = 0;
  for (unsigned index = blockIdx.x / Hopper::kCluster; index < order.count();
       index += gridDim.x / Hopper::kCluster) {
    const Turn turn = Hopper::turn_of(order, index);
    if constexpr (sizeof(T) == 1)
      multiply_bytes(sums, ring, turn, first_row);
    else
      multiply_halves(sums, ring, turn, first_row);
#pragma unroll
    for (int part = 0; part < Hopper::kParts; ++part) {
      const int top = turn.top + first_row + 64 * part + warp % 4 * 16;
      add_bias(job, sums[part], turn.left);
      if constexpr (kMapsC)
        store_through_map(c_map, sums[part], top, turn.left, ring.boxes() + warp * 2 * Hopper::kBoxBytes,
                          stored);
      else
        store_directly(job, turn.split, sums[part], top, turn.left);
    }
  }
  if (kMapsC) wait_for_stores<0>();
}

// Without kMapsC it stores from registers, and `c_map` is not used.
template <bool kMapsC>
__global__ void __launch_bounds__(Hopper::kThreads, 1)
    gemm_hopper(const __grid_constant__ TensorMap a_map, const __grid_constant__ TensorMap b_map,
                const __grid_constant__ TensorMap c_map, const __grid_constant__ Job job) {
  extern __shared__ char memory[];
  const Ring<kMapsC> ring{(shared_address(memory) + 1023) / 1024 * 1024};
  if (threadIdx.x == 32)
    asm volatile("prefetch.tensormap [%0]; prefetch.tensormap [%1];" ::"l"(&a_map), "l"(&b_map));
  if (threadIdx.x < ring.kStages) {
    const Ring<kMapsC> at{ring.base, threadIdx.x};
    at.full().start(1);
    at.empty().start(4 * Hopper::kGroups * Hopper::kCluster);
    asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (Hopper::kCluster > 1)
    asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::: "memory");
  if (job.splits > 1) asm volatile("griddepcontrol.launch_dependents;");

  // The shuffle tells the compiler that all threads of a warp have the same.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  constexpr bool kShiftsRegisters = Hopper::kGroups > 1;  // From the loader's group to the others.
  if (warp < 4) {
    if (kShiftsRegisters) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 0) load_slabs(ring, a_map, b_map, job);
  } else {
    if (kShiftsRegisters) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    compute_tiles(ring, c_map, job, warp - 4);
  }
}
