// What the rewriting of a source must keep.
#include <random>

#include "tests/jit/compilers.hpp"

namespace autotune::jit {
namespace {

TEST_P(Compilers, AMissingHeaderIsNotPassedOverWhereItMayMatter) {
  const std::string rest = R"(
    #ifndef WIDE
    typedef float real;
    #else
    typedef double real;
    #endif
    __global__ void k(real*) {}
    int main() {
    #if VERBOSE
      puts("");
    #endif
    })";
  EXPECT_HAS(compile("#include <config.h>" + rest).log,
             "mine.cu(2): catastrophic error: #error directive: device code depends on WIDE");
  recipe_.options = {"-UWIDE"};
  EXPECT_TRUE(compiled(compile("#include <config.h>" + rest)));
  EXPECT_HAS(compile("#include \"config.h\"" + rest).log, "an empty file of that name");
}

TEST_P(Compilers, AConstantTakesAParametersValueAndKeepsItsTypeAndScope) {
  recipe_.prelude = "#define WIDE 3\n#define ROWS 4\n#define MODE 5\n#define LOCAL 6\n#define GIVEN 7\n";
  recipe_.kernel = "k<ROWS>";
  EXPECT_TRUE(compiled(compile(R"(
    const int other = 1; const unsigned long long WIDE = 1 << 4;
    namespace shape { struct Tile { static constexpr int ROWS{16}; }; }
    enum { MODE = 0, NEXT };
    #ifndef GIVEN
    constexpr int GIVEN = 1;
    #endif
    template <const int WIDE = 9, int = 0> struct Own { static constexpr int value = WIDE; };
    template <int N> __global__ void k() {
      const int LOCAL = 1;
      static_assert(WIDE == 3 && sizeof(WIDE) == 8 && shape::Tile::ROWS == 4 && N == 4, "");
      static_assert(NEXT == 6 && LOCAL == 6 && GIVEN == 7 && Own<>::value == 9, "");
    }
    int main() { const int LOCAL = 2; })")));
  recipe_.kernel = "k";
  EXPECT_HAS(compile("__global__ void k(int* x) { const int WIDE = blockDim.x; *x = WIDE; }").log,
             "rename one of the two");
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
  const std::vector<std::string> pieces{"struct A",
                                        "{",
                                        "}",
                                        "(",
                                        ")",
                                        "<",
                                        ">",
                                        ";",
                                        "template",
                                        "class T",
                                        "operator",
                                        "namespace",
                                        "using",
                                        "=",
                                        ",",
                                        "\n#if A\n",
                                        "\n#endif\n",
                                        "\n#include ",
                                        "\n#define ",
                                        "\"",
                                        "/*",
                                        "__device__",
                                        "f",
                                        "std::",
                                        "\n#",
                                        "R\"(",
                                        "\\\n",
                                        "*",
                                        "\n#else\n",
                                        "BEGIN_NAMESPACE",
                                        "END_NAMESPACE",
                                        "f(int) {}",
                                        ":"};
  std::mt19937 random(GetParam().size());
  recipe_.prelude = "#define T 1\n";
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (auto length = random() % 14; length > 0; --length) text += pieces[random() % pieces.size()] + " ";
    recipe_.sources = std::make_shared<Sources>(Sources{.files = {{"mine.cu", text}}});
    ASSERT_TRUE(translate(recipe_).headers.contains(virtual_path(0))) << text;
  }
}

}  // namespace
}  // namespace autotune::jit
