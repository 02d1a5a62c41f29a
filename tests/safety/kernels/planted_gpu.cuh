// Runs the kernels of planted.cuh on a GPU.
#pragma once

#include "dawdle.cuh"
#include "planted.cuh"

// The stores are in PTX so that the compiler can neither split nor drop them.
struct Gpu {
  __device__ static float nan() { return __int_as_float(0x7FC00000); }
  __device__ void spend(int microseconds) { dawdle(microseconds); }
  __device__ void store_one(long long address) {
    asm volatile("st.global.u32 [%0], %1;" ::"l"(address), "r"(0x41414141) : "memory");
  }
  __device__ void store_pair(long long address) {
    asm volatile("st.global.u64 [%0], %1;" ::"l"(address), "l"(0x4141414141414141LL) : "memory");
  }
};

__device__ inline void run_on_gpu(const planted::Script& script, const planted::Call& call) {
  Gpu gpu;
  planted::run(script, call, 1LL * blockIdx.x * blockDim.x + threadIdx.x, 1LL * gridDim.x * blockDim.x, gpu);
}
