// out[0] = the sum of in[0..n), in one launch.
//
// Each block leaves its sum in the workspace, and the block that ends last adds those up. The grid alone
// decides the order of all additions, so a configuration gives the same bits every time, wherever `in` lies.
#include "pack.cuh"

using Vector = Pack<T, VECTOR>;

// The workspace's first word counts the blocks that have ended. It does so only under this mark, which lets
// the caller pass memory that was never cleared.
constexpr unsigned long long kNoneEnded = 0xA7C1'5E93'D4B6'0000, kCountBits = 0xFFFF;

// With STREAM, what is read leaves the L2 cache first. It then displaces nothing that must be written back.
__device__ inline Vector load_whole(const Vector* at) {
  if (!STREAM) return *at;
  using Bits = typename Choose<sizeof(Vector) == 16, uint4, uint2>::Type;
  const Bits bits = __ldcs(reinterpret_cast<const Bits*>(at));
  Vector result;
  memcpy(&result, &bits, sizeof result);
  return result;
}

// Thread 0 gets the result.
__device__ inline double block_sum(double sum) {
  __shared__ double of_warp[BLOCK / 32];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = threadIdx.x < BLOCK / 32 ? of_warp[threadIdx.x] : 0;
  for (int step = BLOCK / 64; step > 0; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
  return sum;
}

__global__ void __launch_bounds__(BLOCK)
    reduce_sum(int64 n, T* out, const T* __restrict__ in, unsigned long long* workspace) {
  volatile double* const of_block = reinterpret_cast<double*>(workspace + 1);
  const unsigned long long found = threadIdx.x == 0 ? __ldcg(workspace) : kNoneEnded;

  constexpr int kTile = BLOCK * VECTOR * UNROLL;
  float sums[VECTOR] = {};
  for (int64 start = int64{blockIdx.x} * kTile; start < n; start += int64{gridDim.x} * kTile) {
    const int64 first = start + threadIdx.x * VECTOR;
    Vector x[UNROLL];
    if (start + kTile <= n && Vector::aligned(in)) {
#pragma unroll
      for (int u = 0; u < UNROLL; ++u)
        x[u] = load_whole(reinterpret_cast<const Vector*>(in + first) + u * BLOCK);
    } else {
#pragma unroll
      for (int u = 0; u < UNROLL; ++u)
        x[u] = Vector::load(in + first + u * BLOCK * VECTOR, n - first - u * BLOCK * VECTOR);
    }
#pragma unroll
    for (int v = 0; v < VECTOR; ++v) {
      float tile_sum = 0;
#pragma unroll
      for (int u = 0; u < UNROLL; ++u) tile_sum += x[u][v];
      sums[v] += tile_sum;
    }
  }
#pragma unroll
  for (int v = 1; v < VECTOR; ++v) sums[0] += sums[v];
  double sum = block_sum(sums[0]);

  bool last = false;
  if (threadIdx.x == 0) {
    // If another block has set the mark since, this changes nothing.
    if ((found & ~kCountBits) != kNoneEnded) atomicCAS(workspace, found, kNoneEnded);
    of_block[blockIdx.x] = sum;
    __threadfence();
    last = (atomicAdd(workspace, 1ULL) & kCountBits) == gridDim.x - 1;
    __threadfence();
  }
  if (!__syncthreads_or(last)) return;

  sum = 0;
  for (int block = threadIdx.x; block < gridDim.x; block += BLOCK) sum += of_block[block];
  sum = block_sum(sum);
  if (threadIdx.x == 0) {
    *out = static_cast<float>(sum);
    *workspace = kNoneEnded;
  }
}

#ifdef AUTOTUNE_REFERENCE
// One block of 1,024 threads.
__global__ void __launch_bounds__(1024)
    reduce_sum_reference(int64 n, T* out, const T* in, unsigned long long*) {
  __shared__ double sums[1024];
  double sum = 0;
  for (int64 i = threadIdx.x; i < n; i += 1024) sum += static_cast<float>(in[i]);
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int thread = 1; thread < 1024; ++thread) sum += sums[thread];
  *out = static_cast<float>(sum);
}
#endif
