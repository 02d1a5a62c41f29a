// The instructions of sm_90a that gemm uses. Shared memory is addressed by its 32-bit offsets.
#pragma once

#include "elements.cuh"

// A CUtensorMap, without the time that <cuda.h> takes to compile.
struct alignas(128) TensorMap {
  unsigned long long opaque[16];
};

// A barrier in shared memory. Its phase ends when enough threads have arrived, and all expected bytes.
struct Barrier {
  unsigned address;

  __device__ void start(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }
  __device__ void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }
  __device__ void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }

  // Arrives at the same barrier of the block that has this rank in the cluster.
  __device__ void arrive_in(int rank) const {
    asm volatile(
        "{.reg .b32 there; mapa.shared::cluster.u32 there, %0, %1; mbarrier.arrive.shared::cluster.b64 _, "
        "[there];}" ::"r"(address),
        "r"(rank)
        : "memory");
  }

  // Waits for the end of the phase of this parity. The phase before the first counts as an odd one.
  __device__ void wait(unsigned parity) const {
    asm volatile(
        "{.reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; @!ended bra "
        "again;}" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

// How the L2 cache treats a load. What is read `once` leaves it first, and so displaces nothing else.
__device__ inline unsigned long long cache_policy(bool once) {
  unsigned long long policy;
  if (once)
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  else
    asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

// Loads a box and tells `barrier` of its bytes. With kBlocks over 1, it does so in all blocks of the cluster.
template <int kBlocks>
__device__ void load_box(unsigned target, const TensorMap& map, int row, int column, Barrier barrier,
                         unsigned long long policy) {
  if constexpr (kBlocks == 1)
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(target),
        "l"(&map), "r"(column), "r"(row), "r"(barrier.address), "l"(policy)
        : "memory");
  else
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.L2::"
        "cache_hint"
        " [%0], [%1, {%2, %3}], [%4], %5, %6;" ::"r"(target),
        "l"(&map), "r"(column), "r"(row), "r"(barrier.address),
        "h"(static_cast<unsigned short>((1 << kBlocks) - 1)), "l"(policy)
        : "memory");
}

__device__ inline void store_box(const TensorMap& map, int row, int column, unsigned source) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; "
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(source)
      : "memory");
}

// Waits until all but the last kPending of this thread's stores have read their shared memory.
template <int kPending>
__device__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
}

// Describes rows of 128 bytes with the swizzle of 128 to wgmma. Each 8 of them take 1,024 bytes.
__device__ inline unsigned long long describe_rows(unsigned address) {
  return (address & 0x3FFFF) >> 4 | 1ULL << 16 | (1024ULL >> 4) << 32 | 1ULL << 62;
}

// An instruction must list each of its registers. These are the lists for each count of columns.
#define EIGHT(i)                                                                             \
  "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3]), "+f"(sums[i + 4]), \
      "+f"(sums[i + 5]), "+f"(sums[i + 6]), "+f"(sums[i + 7])
#define TEXT_32 "%3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18"
#define TEXT_64 TEXT_32 ", %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34"
#define TEXT_112                                                                     \
  TEXT_64                                                                            \
  ", %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50" \
  ", %51, %52, %53, %54, %55, %56, %57, %58"
#define TEXT_128 TEXT_112 ", %59, %60, %61, %62, %63, %64, %65, %66"
#define TEXT_192                                                                     \
  TEXT_128                                                                           \
  ", %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82" \
  ", %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98"
#define TEXT_256                                                                                    \
  TEXT_192                                                                                          \
  ", %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114" \
  ", %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129, %130"
#define SUMS_32 EIGHT(0), EIGHT(8)
#define SUMS_64 SUMS_32, EIGHT(16), EIGHT(24)
#define SUMS_112 SUMS_64, EIGHT(32), EIGHT(40), EIGHT(48)
#define SUMS_128 SUMS_112, EIGHT(56)
#define SUMS_192 SUMS_128, EIGHT(64), EIGHT(72), EIGHT(80), EIGHT(88)
#define SUMS_256 SUMS_192, EIGHT(96), EIGHT(104), EIGHT(112), EIGHT(120)

#define WGMMA(SHAPE, TEXT, TAIL, ...)                                                               \
  asm volatile("{.reg .pred adds; setp.ne.b32 adds, %2, 0; wgmma.mma_async.sync.aligned.m64n" SHAPE \
               " {" TEXT "}, %0, %1, adds, 1, 1" TAIL ";}"                                          \
               : "+l"(a), "+l"(b), "+r"(adds), __VA_ARGS__)
#define WGMMA_FOR(COLUMNS, TEXT, ...)                                                                      \
  if constexpr (2 * kCount == COLUMNS) {                                                                   \
    if constexpr (kIsSame<Input, bfloat16>)                                                                \
      WGMMA(#COLUMNS "k16.f32.bf16.bf16", TEXT, ", 0, 0", __VA_ARGS__);                                    \
    if constexpr (kIsSame<Input, float16>) WGMMA(#COLUMNS "k16.f32.f16.f16", TEXT, ", 0, 0", __VA_ARGS__); \
    if constexpr (kIsSame<Input, float8_e4m3>) WGMMA(#COLUMNS "k32.f32.e4m3.e4m3", TEXT, "", __VA_ARGS__); \
    if constexpr (kIsSame<Input, float8_e5m2>) WGMMA(#COLUMNS "k32.f32.e5m2.e5m2", TEXT, "", __VA_ARGS__); \
  }

// The four warps of a group start multiplying 32 bytes of 64 rows of a with those of 2 * kCount rows of b.
// The products are added to `sums` if `adds` is 1, and else replace them.
template <class Input, int kCount>
__device__ void start_product(float (&sums)[kCount], unsigned long long a, unsigned long long b, int adds) {
  WGMMA_FOR(32, TEXT_32, SUMS_32);
  WGMMA_FOR(64, TEXT_64, SUMS_64);
  WGMMA_FOR(112, TEXT_112, SUMS_112);
  WGMMA_FOR(128, TEXT_128, SUMS_128);
  WGMMA_FOR(192, TEXT_192, SUMS_192);
  WGMMA_FOR(256, TEXT_256, SUMS_256);
}

// A batch of products begins and ends with these.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void end_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for all but the last kPending batches.
template <int kPending>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving a use of `sums` across this point.
template <int kCount>
__device__ void pin(float (&sums)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}
