#include "tests/support/scripted_kernel.hpp"

namespace autotune::test {

const char* const kScriptedSource = R"cuda(
#ifndef ADDS
#define ADDS 1
#endif
#ifndef FAULT
#define FAULT 0
#endif
#ifndef MICROS
#define MICROS (FAULT == 0 ? 100 : 1)  // So that a wrong variant would win.
#endif
#ifndef ONLY_AT
#define ONLY_AT 0
#endif

enum { kNoFault, kIllegalAddress, kWritesPastEnd, kWritesBeforeStart, kWritesInput, kSkipsOne, kWritesHalf,
       kWritesNan, kOverstays };

__device__ int axpy_script[4] = {ADDS, FAULT, MICROS, ONLY_AT};
__device__ int axpy_reference_script[4] = {ADDS, kNoFault, 200, 0};

__device__ inline long long now() {
  long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

__device__ inline void play(const int* script, long long n, float a, const float* x, float* y) {
  const bool shows = script[3] == 0 || script[3] == n || (script[3] == -1 && (unsigned long long)y % 8 != 0);
  const int fault = shows ? script[1] : kNoFault;
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < (fault == kWritesHalf ? n / 2 : n) && !(fault == kSkipsOne && i == n / 2))
    y[i] = fault == kWritesNan && i == n / 2 ? __int_as_float(0x7FC00000) : fmaf(a, x[i], script[0] ? y[i] : 0);
  if (i != 0) return;
  if (fault == kIllegalAddress) *(volatile float*)(16ULL * script[1]) = 7;
  if (fault == kWritesPastEnd) y[n] = 7;
  if (fault == kWritesBeforeStart) y[-1] = 7;
  if (fault == kWritesInput) *(volatile float*)x = 7;
  const long long end = now() + (fault == kOverstays ? 3000000000LL : script[2] * 1000LL);
  while (now() < end) continue;
}

extern "C" __global__ void axpy(long long n, float a, const float* x, float* y) {
  play(axpy_script, n, a, x, y);
  if (n >= 0) return;  // The rest never runs, but the compiler cannot know.
#if HUNGRY
  volatile float* memory = y;
  float held[100];
#pragma unroll
  for (int i = 0; i < 100; ++i) held[i] = memory[i];
#pragma unroll
  for (int i = 0; i < 100; ++i) memory[i] = held[99 - i];
#endif
#if SLOW_COMPILE
#define TIMES8(code) code code code code code code code code
  TIMES8(TIMES8(TIMES8(TIMES8(TIMES8(*y = tanf(*y);)))))
#endif
}

extern "C" __global__ void axpy_reference(long long n, float a, const float* x, float* y) {
  play(axpy_reference_script, n, a, x, y);
}
)cuda";

std::string scripted_source_with_writable_x() {
  std::string source = kScriptedSource;
  const std::string_view qualifier = "const ";
  return source.erase(source.find(qualifier, source.find("void axpy(")), qualifier.size());
}

std::string scripted_spec(const std::string& params, const std::string& tables) {
  return R"toml(source = "axpy.cu"
kernel = "axpy"
args = [
  { name = "n", type = "int64" },
  { name = "a", type = "float", value = 2.5 },
  { name = "x", type = "float", size = "n" },
  { name = "y", type = "float", size = "n", access = "inout" },
]
[problem]
n = 1000
[launch]
block = "BLOCK"
grid = "ceil_div(n, BLOCK)"
[params]
)toml" + params +
         (params.find("BLOCK =") == std::string::npos ? "\nBLOCK = [128]\n" : "\n") + tables;
}

}  // namespace autotune::test
