/* The C interface: a kernel from strings, tuned by its first launch. */
#include <autotune/autotune.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static const char* const kSource =
    "extern \"C\" __global__ void increment(int n, int* x) {\n"
    "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  if (i < n) x[i] += 1;\n"
    "}\n";

static const char* const kSpec =
    "kernel = 'increment'\n"
    "args = [{ name = 'n', type = 'int32' }, { name = 'x', type = 'int32', size = 'n', access = 'inout' }]\n"
    "problem = { n = 100000 }\n"
    "params = { BLOCK = [256, 64, 1024] }\n"
    "launch = { block = 'BLOCK', grid = 'ceil_div(n, BLOCK)' }\n";

static void fail(const char* cause) {
  fprintf(stderr, "%s\n", cause);
  exit(1);
}

static void check(autotune_status status) {
  if (status != AUTOTUNE_OK) fail(autotune_last_error());
}

static void check_cuda(cudaError_t result) {
  if (result != cudaSuccess) fail(cudaGetErrorString(result));
}

int main(void) {
  int gpus = 0;
  const cudaError_t found = cudaGetDeviceCount(&gpus);
  if (found != cudaSuccess) {
    fprintf(stderr, "no usable GPU: %s\n", cudaGetErrorString(found));
    return 77;
  }

  static int host[100000];
  const int n = sizeof host / sizeof host[0];
  for (int i = 0; i < n; ++i) host[i] = i;
  void* x = NULL;
  check_cuda(cudaMalloc(&x, sizeof host));
  check_cuda(cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice));

  const autotune_setting options[] = {{"mode", "tune"}, {NULL, NULL}};
  autotune_session* session = NULL;
  autotune_kernel* increment = NULL;
  check(autotune_session_create(options, NULL, NULL, &session));
  check(autotune_kernel_from_text(session, kSpec, kSource, NULL, &increment));

  /* Tuning works on a copy, so this adds exactly 1. */
  const autotune_arg args[] = {autotune_int(n), autotune_pointer(x)};
  check(autotune_launch(increment, NULL, NULL, args, 2));

  check_cuda(cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost));
  for (int i = 0; i < n; ++i)
    if (host[i] != i + 1) fail("the result is wrong");

  const autotune_size problem[] = {{"n", n}, {NULL, 0}};
  const char* config = NULL;
  check(autotune_lookup(increment, problem, NULL, &config));
  printf("added 1 to %d elements with %s\n", n, config);

  autotune_kernel_destroy(increment);
  autotune_session_destroy(session);
  check_cuda(cudaFree(x));
  return 0;
}
