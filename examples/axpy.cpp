// Tunes a kernel and launches it, beside the CUDA runtime API.
#include <autotune/autotune.hpp>

#include "common.hpp"

static void example() {
  const std::int64_t n = 1'000'003;
  float* x = filled(n, 2);
  float* y = filled(n, 1);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));

  const autotune::Session session;
  const autotune::Kernel axpy = session.kernel(beside_program("axpy.toml"));
  autotune::Choice best = axpy.tune({{"n", n}});  // Optional, and immediate once the cache has it.
  std::printf("BLOCK = %ld, UNROLL = %ld\n", std::get<std::int64_t>(best.config["BLOCK"]),
              std::get<std::int64_t>(best.config["UNROLL"]));

  axpy(stream, n, 2.5f, x, y);

  check(cudaStreamSynchronize(stream));
  expect_all(y, n, 6);
  check(cudaStreamDestroy(stream));
  check(cudaFree(x));
  check(cudaFree(y));
}

int main() { return run(example); }
