// y += a * x, by way of features that a spec must ask for. On the stand-in, their script plays them.
#pragma once

#include "tests/support/project.hpp"

namespace autotune::test {

struct FeatureKernel {
  std::string spec;
  std::string source;
};

/// `x` declares that parameter. `body` sees the thread's index `i`, and calls `add` for each element.
inline std::string feature_source(const std::string& head, const std::string& x, const std::string& body) {
  return head + R"cuda(
__device__ int axpy_script[4] = {1, 0, 100, 0};
extern "C" __global__ void axpy(long long n, float a, )cuda" +
         x + R"cuda(, float* y) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  const auto add = [&](long long at, float value) { if (at < n) y[at] = fmaf(a, value, axpy_script[0] * y[at]); };
)cuda" + body +
         "\n}\n";
}

/// Its instruction assembles only for sm_90a, where alone it may have so much static shared memory.
inline FeatureKernel specific_kernel() {
  return {"target = 'sm_90a'\n" + scripted_spec("BLOCK = [128, 256]"),
          feature_source("", "const float* x", R"cuda(
  __shared__ volatile float staged[16384];
  asm volatile("wgmma.fence.sync.aligned;");
  staged[16383 - threadIdx.x] = i < n ? x[i] : 0;
  add(i, staged[16383 - threadIdx.x]);)cuda")};
}

/// Each block adds what the next one of its cluster holds in shared memory.
inline FeatureKernel cluster_kernel() {
  return {replaced(scripted_spec("CLUSTER = [2, 8, 16, 32]"), R"x(grid = "ceil_div(n, BLOCK)")x",
                   "grid = 'ceil_div(n, BLOCK * CLUSTER) * CLUSTER'\ncluster = 'CLUSTER'"),
          feature_source("", "const float* x", R"cuda(
  __shared__ float staged[BLOCK];
  staged[threadIdx.x] = i < n ? x[i] : 0;
  const auto meet = [] { __cluster_barrier_arrive(); __cluster_barrier_wait(); };
  meet();
  const int own = __clusterRelativeBlockRank(), next = (own + 1) % CLUSTER;
  add(i + (next - own) * BLOCK, ((float*)__cluster_map_shared_rank(staged, next))[threadIdx.x]);
  meet();)cuda")};
}

/// The grid doubles y, and after synchronising halves it from the other end. For n = 1000, WAVES = 1 asks for
/// every resident block.
inline FeatureKernel cooperative_kernel() {
  return {replaced(scripted_spec("WAVES = [1, 2]\nBLOCK = [128, 256]"), R"x(grid = "ceil_div(n, BLOCK)")x",
                   "grid = 'WAVES * sm_count * blocks_per_sm + n // 1001'\ncooperative = true"),
          feature_source("#include <cooperative_groups.h>", "const float* x", R"cuda(
  const long long step = gridDim.x * (long long)blockDim.x;
  for (long long k = i; k < n; k += step) y[k] *= 2;
  cooperative_groups::this_grid().sync();
  for (long long k = n - 1 - i; k >= 0; k -= step) {
    y[k] /= 2;
    add(k, x[k]);
  })cuda")};
}

/// `keys` describe the texture x, and `fetch` reads its texel `i`.
inline FeatureKernel texture_kernel(const std::string& keys, const std::string& fetch) {
  return {replaced(scripted_spec("BLOCK = [128, 256]"), R"(type = "float", size = "n" })", keys + " }"),
          feature_source("", "cudaTextureObject_t x", "add(i, " + fetch + ");")};
}

}  // namespace autotune::test
