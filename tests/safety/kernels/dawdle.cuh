#pragma once

// Makes the launch last `microseconds` longer, so that a test knows which variant is the fastest.
__device__ inline void dawdle(int microseconds) {
  if (microseconds == 0 || threadIdx.x != 0 || blockIdx.x != 0 || blockIdx.y != 0) return;
  const auto now = [] {
    long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
  };
  const long long end = now() + 1000LL * microseconds;
  while (now() < end) continue;
}
