// Lets bench/launch.py time launches that are made from C++, in turns with its own.
#include <cuda.h>

#include <chrono>

/// Returns the seconds that `count` launches take, or -1 if one fails.
extern "C" __attribute__((visibility("default"))) double time_raw_launches(decltype(&cuLaunchKernel) launch,
                                                                           CUfunction function, unsigned grid,
                                                                           unsigned block, void** arguments,
                                                                           int count) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i)
    if (launch(function, grid, 1, 1, block, 1, 1, 0, nullptr, arguments, nullptr) != CUDA_SUCCESS) return -1;
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
