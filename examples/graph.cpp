// Captures tuned launches in a CUDA graph, and replays it.
#include <autotune/autotune.hpp>

#include "common.hpp"

static void example() {
  const std::int64_t n = 100'000;
  float* x = filled(n, 1);
  float* y = filled(n, 0);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));

  const autotune::Session session;
  const autotune::Kernel axpy = session.kernel(beside_program("axpy.toml"));
  // A graph keeps the configuration that it was captured with, so tune first. This leaves y as it is.
  axpy.tune_on(stream, autotune::args(n, 1.0f, x, y));

  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  axpy(stream, n, 1.0f, x, y);
  axpy(stream, n, 2.0f, x, y);
  check(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiateWithFlags(&replay, graph, 0));
  for (int i = 0; i < 10; ++i) check(cudaGraphLaunch(replay, stream));

  check(cudaStreamSynchronize(stream));
  expect_all(y, n, 30);
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  check(cudaFree(x));
  check(cudaFree(y));
}

int main() { return run(example); }
