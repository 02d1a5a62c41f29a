// The sum of each tile of x, for measuring what a variant costs to compile when it includes all of CUB.
#include <cub/cub.cuh>

__global__ void cub_sums(const float* x, float* sums) {
  using Load = cub::BlockLoad<float, BLOCK, ITEMS, cub::LOAD>;
  using Reduce = cub::BlockReduce<float, BLOCK>;
  __shared__ union {
    Load::TempStorage load;
    Reduce::TempStorage reduce;
  } shared;
  float items[ITEMS];
  Load(shared.load).Load(x + blockIdx.x * BLOCK * ITEMS, items);
  __syncthreads();
  const float sum = Reduce(shared.reduce).Sum(items);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
