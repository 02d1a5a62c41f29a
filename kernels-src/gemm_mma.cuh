// gemm with mma.sync, for any shape and alignment from sm_80 on.
//
// A block of 8 warps computes one tile. Slabs of 64 bytes of k pass through a ring of four stages in shared
// memory. 8-bit floats are widened to float16 in registers, which is exact and works on every such GPU.
#pragma once

#include "gemm_tiles.cuh"

// The offset of 16 bytes of a slab. They are shuffled so that eight rows lie in different banks.
__device__ inline int slab_offset(int row, int piece) { return row * 64 + (piece ^ row / 2 % 4) * 16; }

// Starts copying a slab of kRows rows, with zeros for what lies outside the matrix.
template <int kRows>
__device__ void copy_slab(char* target, const T* matrix, int rows, int k, int top, int slab) {
  constexpr int kLanes = 16 / sizeof(T);
  const auto source = [&](int i, int& room) {
    const int64 row = int64{top} + i / 4, start = (int64{slab} * 4 + i % 4) * kLanes;
    room = row < rows ? max(min(k - start, int64{kLanes}), int64{0}) : 0;
    return room > 0 ? matrix + row * k + start : matrix;
  };
  if (k % kLanes == 0 && Pack<T, kLanes>::aligned(matrix)) {
#pragma unroll
    for (int round = 0; round < ceil_div(4 * kRows, 256); ++round) {
      const int i = round * 256 + threadIdx.x;
      int room;
      const T* const from = source(i, room);
      if (kRows >= 64 || i < 4 * kRows)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                         shared_address(target + slab_offset(i / 4, i % 4))),
                     "l"(from), "r"(room > 0 ? 16 : 0)
                     : "memory");
    }
    return;
  }
#pragma unroll 1
  for (int i = threadIdx.x; i < 4 * kRows; i += 256) {
    int room;
    const T* const from = source(i, room);
    *reinterpret_cast<Pack<T, kLanes>*>(target + slab_offset(i / 4, i % 4)) =
        Pack<T, kLanes>::load(from, room);
  }
}

// Loads 16 rows of 32 bytes: the first 16 bytes of the upper 8 rows and of the lower 8, and then the others.
__device__ inline void load_fragment(unsigned (&words)[4], const char* slab, int top, int half) {
  const int lane = threadIdx.x % 32;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(slab + slab_offset(top + lane % 16, 2 * half + lane / 16)))
               : "memory");
}

#define MMA(TYPES, A0, A1, A2, A3, B0, B1)                                   \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." TYPES                         \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(A0), "r"(A1), "r"(A2), "r"(A3), "r"(B0), "r"(B1))

// Adds the products of 32 bytes of 16 rows of a and of 8 rows of b.
template <class Input>
__device__ void multiply_fragments(float* sums, const unsigned (&a)[4], unsigned b0, unsigned b1) {
  if constexpr (kIsSame<Input, bfloat16>) {
    MMA("bf16.bf16", a[0], a[1], a[2], a[3], b0, b1);
  } else if constexpr (kIsSame<Input, float16>) {
    MMA("f16.f16", a[0], a[1], a[2], a[3], b0, b1);
  } else {  // This takes k in another order, but in the same for a and b.
    const auto low = [](unsigned word) { return Input::halves(word); };
    const auto high = [](unsigned word) { return Input::halves(word >> 16); };
    MMA("f16.f16", low(a[0]), low(a[1]), high(a[0]), high(a[1]), low(b0), high(b0));
    MMA("f16.f16", low(a[2]), low(a[3]), high(a[2]), high(a[3]), low(b1), high(b1));
  }
}

__global__ void __launch_bounds__(256)
    gemm_mma(const T* __restrict__ a, const T* __restrict__ b, const Job job) {
  // These are mma_m and mma_n of gemm.toml.
  constexpr int kRows = TILE_M < 128 ? TILE_M : 128,
                kColumns = TILE_N == 32 || TILE_N == 64 || TILE_N == 256 ? TILE_N : 128;
  constexpr int kStages = 4, kStageBytes = 64 * (kRows + kColumns);
  constexpr int kWarpsAcross = kColumns >= 128 ? 4 : 2, kWarpRows = kRows * kWarpsAcross / 8,
                kWarpColumns = kColumns / kWarpsAcross;
  extern __shared__ __align__(128) char ring[];

  const Turn turn = Turns<kRows, kColumns, 64 / sizeof(T)>(job)[blockIdx.x];
  const int warp = threadIdx.x / 32, top = warp / kWarpsAcross * kWarpRows,
            left = warp % kWarpsAcross * kWarpColumns;
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif

  float sums[kWarpRows / 16][kWarpColumns / 2] = {};
#pragma unroll 1
  for (int slab = turn.first - (kStages - 1); slab < turn.end; ++slab) {
    asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
    __syncthreads();
    if (const int ahead = slab + kStages - 1; ahead < turn.end) {
      char* const stage = ring + ahead % kStages * kStageBytes;
      copy_slab<kRows>(stage, a, job.m, job.k, turn.top, ahead);
      copy_slab<kColumns>(stage + 64 * kRows, b, job.n, job.k, turn.left, ahead);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
    if (slab < turn.first) continue;

    const char* const stage = ring + slab % kStages * kStageBytes;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      unsigned of_a[kWarpRows / 16][4], of_b[4];
#pragma unroll
      for (int i = 0; i < kWarpRows / 16; ++i) load_fragment(of_a[i], stage, top + 16 * i, half);
#pragma unroll
      for (int j = 0; j < kWarpColumns / 16; ++j) {
        load_fragment(of_b, stage + 64 * kRows, left + 16 * j, half);
#pragma unroll
        for (int i = 0; i < kWarpRows / 16; ++i) {
          multiply_fragments<T>(&sums[i][8 * j], of_a[i], of_b[0], of_b[2]);
          multiply_fragments<T>(&sums[i][8 * j + 4], of_a[i], of_b[1], of_b[3]);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kWarpRows / 16; ++i) {
    add_bias(job, sums[i], 0U + turn.left + left);
    store_directly(job, turn.split, sums[i], 0U + turn.top + top + 16 * i, 0U + turn.left + left);
  }
}
