// The standard library and the toolkit's headers.
#include "tests/jit/compilers.hpp"

namespace autotune::jit {
namespace {

class WithHeaders : public Compilers {
 protected:
  void SetUp() override {
    Compilers::SetUp();
    if (compiler_ && compiler_->toolkit().include_folders.empty())
      GTEST_SKIP() << "no CUDA headers match this NVRTC";
  }
};

INSTANTIATE_TEST_SUITE_P(Each, WithHeaders, testing::Values("Found", "Twelve"),
                         [](const auto& each) { return each.param; });

TEST_P(WithHeaders, TheStandardLibraryIsLibcudacxx) {
  const Binary binary = compile(R"(
    #include <cuda/std/limits>
    #include <limits>
    #include <bits/stdc++.h>
    #include <stdint.h>
    #include <cuda/std/cmath>
    using namespace std;
    struct Two { int a, b; };
    static_assert(std::is_same_v<std::uint32_t, uint32_t> && is_integral<uint>::value);
    static_assert(std::numeric_limits<int>::max() == INT_MAX && cuda::std::numeric_limits<float>::max() == FLT_MAX);
    static_assert(std::min({3, 1, 2}) == 1 && std::clamp(5, 0, 2) == 2 && UINT32_MAX > 0 && UINT64_C(1) == 1);
    __global__ void k(float* x, std::size_t size) {
      std::array<float, 2> pair{std::sqrt(x[0]), std::max(sqrt(x[1]), -INFINITY)};
      std::swap(pair[0], pair[1]);
      const auto [a, b] = std::make_tuple(std::abs(std::complex<float>(x[0], 1)), std::abs(x[1]));
      x[0] = std::isnan(a) ? NAN : pair[0] + b + *std::lower_bound(x, x + size, 1.f) + std::pow(a, 2) + HUGE_VAL;
      assert(size > offsetof(Two, b));
    })");
  ASSERT_TRUE(binary.ok()) << binary.log;
  EXPECT_EQ(binary.log, "");
  EXPECT_TRUE(compiled(
      compile("#include <limits>\n#include <cuda/std/limits>\n#include <math.h>\n"
              "__global__ void k(float* x) { x[0] = std::numeric_limits<float>::max(), x[1] = -INFINITY, "
              "x[2] = NAN; }")));
}

TEST_P(WithHeaders, ASpecialisationOfALibrarysTemplateStays) {
  EXPECT_TRUE(compiled(compile(R"(
    #include <cuda/std/type_traits>
    #include <thrust/sort.h>
    static_assert(sizeof(thrust::pair<int, int>) == 8);
    template <int A> struct Fixed {};
    template <int A> struct cuda::std::common_type<Fixed<A>, int> { using type = double; };
    template <> struct std::hash<Fixed<1>> { std::string salt; };
    static_assert(sizeof(cuda::std::common_type_t<Fixed<1>, int>) == 8);
    __global__ void k() {}
    int main() {})")));
}

TEST_P(WithHeaders, AParametersNameBreaksNoHeader) {
  recipe_.prelude = "#define T float\n#define depth 2\n#define x0 1\n#define a 1\n#define value 1\n";
  EXPECT_TRUE(compiled(compile(R"(
    #include <cuda.h>
    #include <cuda_fp16.h>
    static_assert(sizeof(CUtensorMap) == 128);
    #if depth > 1
    #include <cuda_bf16.h>
    #include <mma.h>
    #endif
    __global__ void k(T* x) { *x = __bfloat162float(__float2bfloat16(depth)) + __half2float(value); })")));
}

TEST_P(WithHeaders, PrecompiledHeadersHoldNothingOfTheUsers) {
  if (compiler_->toolkit().version < 12080) GTEST_SKIP() << "this NVRTC has no precompiled headers";
  compiler_->precompile_in(folder_ / "precompiled");
  recipe_.options = {"--diag-suppress=1444"};  // CUB 2.8 uses what it has deprecated itself.
  const auto shared_bytes = [&](int threads, int extra) {
    folder_.write(
        "extra.cuh",
        fmt::format("#pragma once\n#include <cooperative_groups.h>\nconst int kExtra = {};", extra));
    recipe_.prelude = fmt::format("#define T float\n#define BLOCK_THREADS {}\n", threads);
    const Binary binary = compile(R"(
      #include "extra.cuh"
      #include <cub/cub.cuh>
      __global__ void k(T* x) {
        __shared__ T tile[BLOCK_THREADS + kExtra];
        __shared__ cub::WarpReduce<T>::TempStorage unused;
        tile[threadIdx.x] = cub::WarpReduce<T>(unused).Sum(*x);
        cooperative_groups::this_thread_block().sync();
        *x = tile[1];
      })");
    EXPECT_EQ(binary.log, "");  // NVRTC warns of a precompiled header that it cannot use.
    return binary.resources.shared_bytes / 4;
  };
  EXPECT_EQ(shared_bytes(32, 1), 33);
  EXPECT_EQ(shared_bytes(64, 1), 65);
  EXPECT_EQ(shared_bytes(64, 2), 66);
  EXPECT_TRUE(fs::is_empty(folder_ / "precompiled"));
  // The one that is open holds all of CUB, and not just what stands before some directive.
  std::vector<std::uintmax_t> sizes;
  for (const fs::path& link : fs::directory_iterator("/proc/self/fd"))
    if (has(fs::read_symlink(link).string(), ".pch")) sizes.push_back(fs::file_size(link));
  ASSERT_EQ(sizes.size(), 1U);
  EXPECT_GT(sizes[0], 50U << 20);
}

}  // namespace
}  // namespace autotune::jit
