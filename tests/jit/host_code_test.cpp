// Sources as they are written for nvcc, with host code among their kernels.
#include "tests/jit/compilers.hpp"

namespace autotune::jit {
namespace {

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
  folder_.write("format.h", R"cu(
    #define TEXT_BEGIN_NAMESPACE namespace text {
    #define TEXT_END_NAMESPACE }
    #define TEXT_EXPORT
    #ifndef TEXT_FAIL
    #define TEXT_FAIL text::fail()
    #endif
    TEXT_BEGIN_NAMESPACE
    TEXT_EXPORT namespace detail { static_assert(sizeof(std::string) > 1); }
    struct tile { std::string name; };
    constexpr auto operator""_t(const char* s, size_t) { return tile{s}; }
    TEXT_END_NAMESPACE
    template <> struct std::iterator_traits<text::tile> {};
    inline int parse(char c) {
    #if FAST
      if (c) {
    #else
      while (c--) {
    #endif
      }
    #pragma region Timer
    })cu");
  const Binary binary = compile(R"cu(
    #include <cuda_runtime.h>
    #include <iostream>
    #include <stdio.h>
    #include <sys/time.h>
    #include <thrust/device_vector.h>
    #include <cublas_v2.h>
    #include <thrust/random.h>
    #include <helper_cuda.h>
    #include "../common/helper_timer.h"
    #include <image/io.h>
    #include "util.h"
    #include "format.h"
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
    struct Draw { __device__ float operator()(int) { return thrust::default_random_engine()(); } };
    __global__ void parent(float* x) { k<<<1, 1>>>(x, {}, 0); }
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
  EXPECT_HAS(binary.log, "<image/io.h> is not found");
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

TEST_P(Compilers, AHostOverloadCompetesAsUnderNvcc) {
  const std::string overloads = R"(
    #define HOST __host__ inline
    typedef int index_t;
    struct A { __device__ A(long) {} A(short) : a(1) {} int a; };
    __device__ int f(long) { return 1; }
    HOST char f(index_t i = 0) { return i; }
    static int f(const std::vector<int>& all) { return all[0]; }
    __device__ int operator+(A, long) { return 1; }
    template <class B> static auto operator+(A, B* b) -> char { return *b; }
    inline int max(int a, int b) { return a > b ? a : b; }
    static_assert(sizeof(f(1)) == 1 && sizeof(A(1L) + "") == 1);
    __global__ void k(int* x) { *x = )";
  EXPECT_TRUE(compiled(compile(overloads + "f(1L) + max(x[1], x[2]); }")));
  for (const char* call : {"f(*x); }", "A(short(*x)).a; }"}) {
    const Binary binary = compile(overloads + call);
    EXPECT_FALSE(binary.ok()) << call;
    EXPECT_HAS(binary.log, "mine.cu(12): warning");
    EXPECT_HAS(binary.log, "it has no __device__");
  }
}

TEST_P(Compilers, AFileIncludedInsideADeclarationSharesItsFate) {
  folder_.write("values.inc", "1, 2,\n#include \"more.inc\"\n");
  folder_.write("more.inc", "3, kLast");
  folder_.write("fields.inc", "int a;\nint b;");
  folder_.write("steps.inc", "__shared__ int s[2];\ns[*x] = 1;\n__syncthreads();\n*x = s[1];");
  folder_.write("none.inc", "*x = 0;");
  folder_.write("print.inc", "std::cout << Text().text;");
  const Binary binary = compile(R"(
    const int kLast = 4;
    constexpr int table[4] = {
    #include "values.inc"
    };
    int on_host[] = {
    #include "values.inc"
    };
    struct Fields {
    #include "fields.inc"
    };
    struct Text { std::string text; };
    static_assert(table[3] == 4 && sizeof(Fields) == 8);
    #ifdef FEWER
    #define STEPS "none.inc"
    #else
    #define STEPS "steps.inc"
    #endif
    __global__ void k(int* x) {
    #include STEPS
    }
    int main() {
    #include "print.inc"
    #include STEPS
    })");
  ASSERT_TRUE(binary.ok()) << binary.log;
  EXPECT_EQ(binary.resources.shared_bytes, 8);
}

TEST_P(Compilers, NamesThatHostAndDeviceCodeShareBreakNeither) {
  EXPECT_TRUE(compiled(compile(R"(
    using namespace std;
    int n = 4;
    typedef float Wide __attribute__((aligned(16)));
    typedef struct { int a; } Packed __attribute__((aligned(8)));
    __constant__ struct Pair { Packed a; Wide b; } both __align__(16);
    __device__ int f(int* vector) { return *vector; }
    int f(const vector<int>& all) { return all[0]; }
    int f(float, int count = n) { return count; }
    #ifdef OLD
    __global__ void old(int* x)
    #else
    __global__ void k(int* x, int n)
    #endif
    { x[n] = f(x) + both.b; })")));
  EXPECT_TRUE(compiled(compile(R"(
    __global__ void k(int* x) { *x = 1; }
    void k(int* x, int blocks) { k<<<blocks, 1>>>(x); })")));
}

TEST_P(Compilers, ConditionsTakeTheBranchesThatNvccTakes) {
  EXPECT_TRUE(compiled(compile(R"(
    #if !defined(__NVCC__) || __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    static_assert(false);
    #endif
    __global__ void k() {})")));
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
                           // The standard library comes first.
                           R"(#ifndef M_PI
              #define M_PI 3.14f
              #endif
              namespace sizes { enum { kWide = 8 }; }
              static_assert(sizeof(M_PI) == sizes::kWide && sizeof(pow(2, 1.f)) == 8 && sizeof(pow(2.f, 1.f)) == 4);
              __global__ void k(double* x) { *x = pow(2.f, *x); })",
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
  const Binary made =
      compile("struct Sum { Sum() : a(0) {} int a; };\n__global__ void k(int* x) { Sum s; *x = s.a; }");
  EXPECT_FALSE(made.ok());
  EXPECT_HAS(made.log, "mine.cu(2): warning");
}

}  // namespace
}  // namespace autotune::jit
