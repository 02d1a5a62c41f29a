// One warp of each block follows 32 links through a table. SWEEP first reads the whole table into the L2
// cache, which pays only if it is not there yet.
extern "C" __global__ void walk(int n, const int* links, int* ends) {
  int seen = 0;
  if (SWEEP) {
    constexpr int kSector = 8;
#pragma unroll 8
    for (int i = (blockIdx.x * blockDim.x + threadIdx.x) * kSector; i < n;
         i += gridDim.x * blockDim.x * kSector)
      seen |= __ldcg(links + i);
  }
  // No link is negative. Asking makes the walk wait for the sweep.
  if (__syncthreads_or(seen < 0) || threadIdx.x >= 32) return;
  const int walker = blockIdx.x * 32 + threadIdx.x;
  int at = walker % n;
  for (int step = 0; step < 32; ++step) at = __ldcg(links + at);
  ends[walker] = at;
}
