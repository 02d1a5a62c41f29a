// Sources as they are written for nvcc.
#include <random>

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

testing::AssertionResult compiled(const Binary& binary) {
  return binary.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << binary.log;
}

TEST_P(Compilers, AWholeProgramCompilesWithoutItsHostCode) {
  folder_.write("util.h", R"cu(#ifndef UTIL_H
    #define UTIL_H
    #include <chrono>
    #ifdef __CUDACC__
    #define HD __host__ __device__
    #endif
    #define INLINE_HD inline HD
    #define CHECK(call) do { if (call) { std::cerr << "{" << std::endl; exit(1); } } while (0)
    struct Timer { std::chrono::steady_clock::time_point start; Timer() : start{}, laps{1} {} int laps; };
    typedef std::vector<float> Floats;
    class Failure final : public std::runtime_error { std::string cause; };
    struct alignas(8) Point {
      float x, y;
      void (*hook)(int);
      INLINE_HD float sum() const { return x + y; }
     private:
      void load(const std::vector<float>& from);
      std::string text() const { return std::to_string(x); }
      friend std::ostream& operator<<(std::ostream& out, const Point& p) { return out << p.x; }
    };
    INLINE_HD Point operator+(Point a, Point) { return a; }
    #endif)cu");
  const Binary binary = compile(R"cu(
    #include <cuda_runtime.h>
    #include <iostream>
    #include <stdio.h>
    #include <sys/time.h>
    #include <thrust/device_vector.h>
    #include <cublas_v2.h>
    #include "util.h"
    using namespace std;
    using namespace std::chrono;
    using std::cout;
    namespace fs = std::filesystem;
    constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }
    const int kWidth = 10, kHeight = 3;
    const char* name = R"(a } ")";
    static float *x, *host_copy = nullptr;
    dim3 threads(16, 16);
    enum Mode { kFast };
    extern "C" {
    float sum(const float* x, int n);
    }
    float sum(const float* x, int n) { return std::accumulate(x, x + n, 0.f); }
    namespace app {
    __constant__ float weights[kHeight];
    __global__ void k(float* x, Point p, int name) {
      __shared__ float tile[ceil_div(kWidth, 4)];
      tile[threadIdx.x] = weights[kFast];
      __syncthreads();
      const float sum = (p + p).sum();
      x[name] = max(sum, tile[1]) * sqrt(2.0f) * M_PI;
    }
    template <class A> void launch(A* x) { k<<<1, threads>>>(x, {}, 0); }
    #define INSTANTIATE(A) template void launch<A>(A*)
    INSTANTIATE(float);
    }
    using app::k;
    int main(int argc, char** argv) try {
    #if TIMED
      Timer timer;
    #endif
      CHECK(cudaMalloc(&x, 4));
      thrust::device_vector<int> unused(3);
    } catch (...) { return 1; })cu");
  ASSERT_TRUE(binary.ok()) << binary.log;
  EXPECT_EQ(binary.resources.shared_bytes, 12);
  EXPECT_EQ(binary.parameters.at(1).bytes, 16);
  EXPECT_HAS(binary.log, "<sys/time.h> is not found");
}

TEST_P(Compilers, AForgottenDeviceMarkAndAMissingHeaderAreNamedAtTheirLines) {
  recipe_.prelude = "#define A 1\n";
  const Binary binary = compile(R"(#if 0
    #include <cuda_fp16.h>
    #endif
    float twice(float x) {
      return 2 * x;
    }
    template <class A> __device__ A same(A a) { return a; } __global__ void k(float* x) { *x = twice(*x); })");
  EXPECT_HAS(binary.log, "mine.cu(7): error");
  EXPECT_HAS(binary.log, "\"twice\" has no __device__");
  EXPECT_HAS(compile("\n#include <absent.cuh>\n__global__ void k() {}").log,
             "mine.cu(2): catastrophic error");
}

TEST_P(Compilers, ASourceForNvrtcKeepsItsOwnDefinitions) {
  EXPECT_TRUE(compiled(compile(R"(
    typedef unsigned long uint64_t;
    __device__ const float M_PI = 3;
    namespace std { template <class A> struct numeric_limits { static constexpr A most = 1; }; }
    #if WIDE
    __global__ void k(uint64_t* x) {
    #else
    __global__ void k(int* x) {
    #endif
      *x = std::numeric_limits<int>::most;
    })")));
  EXPECT_TRUE(
      compiled(compile("typedef unsigned long uint64_t;\n__device__ const float M_PI = 3;\n"
                       "__global__ void k(uint64_t* x) { *x = M_PI; }")));
  recipe_.options = {"-default-device"};
  EXPECT_TRUE(compiled(compile("int one() { return 1; }\n__global__ void k(int* x) { *x = one(); }")));
}

TEST_P(Compilers, WhatOnlyLooksLikeHostCodeStays) {
  const std::string host =
      "\nint size() { return 1; }\nint main() { auto f = [] __device__() {}; puts(\"\"); }\n";
  for (const char* text : {// A specialisation inherits __device__.
                           R"(template <class A> __device__ int f() { return 1; }
              template <> int f<int>() { return 4; }
              __global__ void k(int* x) { __shared__ int s[1]; if (f<int>() != 4) { s[*x] = 1; __syncthreads(); *x = *s; } })",
                           R"(template <class A> struct Of { static const int size = 1; };
              #define SET(A, n) template <> struct Of<A> { static const int size = n; }
              SET(int, 2);
              template <class A> struct OnHost; template <> struct OnHost<int> { std::string name; };
              static_assert(Of<int>::size == 2);
              __global__ void k(int*) {})",
                           R"(template <class A> struct Box { A a; __device__ constexpr Box(A b) : a(b) {} };
              Box(int) -> Box<long>;
              #define CONSTEXPR constexpr
              CONSTEXPR int f(int) { return 1; }
              constexpr int f(long) { return 2; }
              template <int A, bool = A < 4, int = 1 << A> struct Small {};
              template <int A, bool = A >= 4> constexpr int g() { return 1; }
              static_assert(g<1>() == 1 && sizeof(Box(1)) == 8 && f(0) == 1 && sizeof(Small<1>) == 1);
              __global__ void k() {})",
                           // A constructor lets a derived class use its base's padding.
                           R"(struct Base { Base(const std::string& s) : a(s.size()) {} int a; char b; };
              struct Derived : Base { char c; };
              struct Empty { Empty() {} Empty(int) { puts(""); } int a; };
              __constant__ Empty empty;
              static_assert(sizeof(Derived) == 8);
              __global__ void k(Derived d, int* x) { *x = d.c + empty.a; })",
                           R"(#define STEPS(a) \
                a += 1; \
                a += 2;
              #if 0
              #error don't
              #endif
              // A comment \
                 that goes on {
              constexpr int f(int a) { STEPS(a) return a; }
              static_assert(f(0) == 3);
              __global__ void k() {})"}) {
    const Binary binary = compile(text + host);
    EXPECT_TRUE(binary.ok()) << text << binary.log;
    EXPECT_EQ(binary.resources.shared_bytes, 0) << text;
  }
  EXPECT_HAS(
      compile("struct Sum { Sum() : a(0) {} int a; };\n__global__ void k(int* x) { Sum s; *x = s.a; }").log,
      "mine.cu(2): error");
}

TEST_P(Compilers, WhatNvrtcTakesAsItIsCompiles) {
  EXPECT_TRUE(compiled(compile("__global__ void k(float* x) { const float M_PI = 3; *x = M_PI; }")));
  EXPECT_TRUE(compiled(
      compile("struct A { __device__ int f(); };\nint A::f() { return 1; }\n__global__ void k(int* x) { *x = "
              "A().f(); }")));
}

TEST_P(Compilers, AParameterReplacesTheSourcesMacroButNotATemplatesParameter) {
  recipe_ = {.prelude = "#define TILE 8\n#define T short\n#define N 3\n", .kernel = "k<T, N>"};
  const Binary binary = compile(R"(
    #define TILE \
      16
    struct Scale { template <class T> __device__ static T twice(T x) { return x + x; } };
    template <typename T, int N = 1> __global__ void k(T* x) {
      __shared__ T tile[TILE * N];
      tile[*x] = Scale::twice(1.5);
      __syncthreads();
      *x = tile[0];
    }
    static_assert(N == 3, "");)");
  ASSERT_TRUE(binary.ok()) << binary.log;
  EXPECT_EQ(binary.resources.shared_bytes, 8 * 3 * 2);
  EXPECT_EQ(binary.log, "");
}

TEST_P(Compilers, NoSourceMakesTheTranslationFail) {
  const std::vector<std::string> pieces{
      "struct A",   "{",         "}",          "(",           ")",          "<",     ">",
      ";",          "template",  "class T",    "operator",    "namespace",  "using", "=",
      ",",          "\n#if A\n", "\n#endif\n", "\n#include ", "\n#define ", "\"",    "/*",
      "__device__", "f",         "std::",      "\n#",         "R\"(",       "\\\n",  "*"};
  std::mt19937 random(GetParam().size());
  recipe_.prelude = "#define T 1\n";
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (auto length = random() % 14; length > 0; --length) text += pieces[random() % pieces.size()] + " ";
    recipe_.sources = std::make_shared<Sources>(Sources{.files = {{"mine.cu", text}}});
    ASSERT_TRUE(translate(recipe_).headers.contains(virtual_path(0))) << text;
  }
}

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
    #include <cuda_fp16.h>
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
