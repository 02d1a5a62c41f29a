// What the C++ examples share. None of it is autotune's.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

inline void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

inline std::string beside_program(const char* name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

/// `n` floats on the GPU, each `value`.
inline float* filled(std::size_t n, float value) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, n * sizeof value));
  check(cudaMemcpy(memory, std::vector<float>(n, value).data(), n * sizeof value, cudaMemcpyHostToDevice));
  return static_cast<float*>(memory);
}

inline void expect_all(const float* memory, std::size_t n, float value) {
  std::vector<float> found(n);
  check(cudaMemcpy(found.data(), memory, n * sizeof value, cudaMemcpyDeviceToHost));
  if (found != std::vector<float>(n, value)) throw std::runtime_error("the result is wrong");
  std::printf("all %zu elements are %g\n", n, value);
}

/// The exit status of `example`: 77 where there is no GPU, and 1 if it throws.
inline int run(void (*example)()) {
  if (int count = 0; const cudaError_t result = cudaGetDeviceCount(&count)) {
    std::fprintf(stderr, "no usable GPU: %s\n", cudaGetErrorString(result));
    return 77;
  }
  try {
    example();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
