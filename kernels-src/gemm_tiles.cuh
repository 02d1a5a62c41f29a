// What the tensor core kernels of gemm share: the order of the tiles, and storing sums from their registers.
#pragma once

#include "pack.cuh"

using Out = Choose<sizeof(T) == 1, bfloat16, T>::Type;

// The local `job` of gemm.toml.
struct Job {
  int m, n, k;
  int splits;  // Over 1, the sums go to parts[splits][m][n], and not to c.
  int group;
  const Out* bias;
  Out* c;
  float* parts;
};

// One turn of work: a tile of c, and the slabs of k from `first` up to `end`.
struct Turn {
  int top, left, split, first, end;
};

// Orders the turns so that those which run at once read few rows of a and of b. They go across a band of
// `group` rows of tiles, and back along the next band.
template <int kRows, int kColumns, int kSlab>
struct Turns {
  unsigned down, across, slabs, splits, group;

  __device__ explicit Turns(const Job& job)
      : down(ceil_div(job.m, kRows)),
        across(ceil_div(job.n, kColumns)),
        slabs(ceil_div(job.k, kSlab)),
        splits(job.splits),
        group(job.group) {}

  __device__ unsigned count() const { return down * across * splits; }

  __device__ Turn operator[](unsigned index) const {
    const unsigned split = index % splits, tile = index / splits;
    const unsigned band = tile / (group * across), within = tile % (group * across);
    const unsigned height = min(group, down - band * group), column = within / height;
    return {static_cast<int>((band * group + within % height) * kRows),
            static_cast<int>((band % 2 == 0 ? column : across - 1 - column) * kColumns),
            static_cast<int>(split), static_cast<int>(slabs * split / splits),
            static_cast<int>(slabs * (split + 1) / splits)};
  }
};

__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Both mma and wgmma leave a warp 16 rows of sums. Of each 8 columns, a thread has two neighbours in one row,
// and then the two that lie 8 rows below. `top` and `left` are where the warp's sums start.
template <int kCount>
__device__ void add_bias(const Job& job, float (&sums)[kCount], unsigned left) {
  if (job.bias == nullptr || job.splits > 1) return;
#pragma unroll
  for (int i = 0; i < kCount; ++i)
    sums[i] += job.bias[min(left + i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2, job.n - 1U)];
}

template <class Element, int kCount>
__device__ void store_sums(const Job& job, Element* matrix, const float (&sums)[kCount], unsigned top,
                           unsigned left) {
  const int64 column = left + threadIdx.x % 4 * 2;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int64 row = top + threadIdx.x % 32 / 4 + 8 * half;
    if (row >= job.m) continue;
    Element* const start = matrix + row * job.n + column;
    const int room = min(job.n - column, int64{2 * kCount});
#pragma unroll
    for (int i = 0; i < kCount / 4; ++i)
      Pack<Element, 2>::of([&](int v) {
        return sums[4 * i + 2 * half + v];
      }).store(start + 8 * i, room - 8 * i);
  }
}

template <int kCount>
__device__ void store_directly(const Job& job, int split, const float (&sums)[kCount], unsigned top,
                               unsigned left) {
  if (job.splits > 1)
    store_sums(job, job.parts + int64{split} * job.m * job.n, sums, top, left);
  else
    store_sums(job, job.c, sums, top, left);
}
