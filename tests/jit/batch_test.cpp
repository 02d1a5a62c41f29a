// A batch must give each member what a compile of its own gives, or hand the member back.
#include <elf.h>

#include <boost/algorithm/string/erase.hpp>
#include <cstring>

#include "tests/jit/compilers.hpp"

namespace autotune::jit {
namespace {

using Fate = BatchResult::Member::Fate;

class Batches : public Compilers {
 protected:
  /// One variant of `text` for each of `values`, which the macro N takes.
  std::vector<TranslatedRecipe> variants(const std::string& text, const std::vector<int>& values = {2, 3}) {
    recipe_.sources = std::make_shared<Sources>(collect_sources({folder_ / "mine.cu", text}));
    recipe_.minimal = !recipe_.sources->uses_toolkit;
    return mapped(values, [&](int value) {
      Recipe recipe = recipe_;
      recipe.prelude += fmt::format("#define N {}\n", value);
      return TranslatedRecipe{recipe, translate(recipe)};
    });
  }

  /// The fates of `members`. Each that was built is compared with a compile of its own.
  std::vector<Fate> fates(const std::vector<TranslatedRecipe>& members, const std::string& target = "sm_80") {
    const BatchResult batch = compiler_->compile(members, target);
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (batch.members[i].fate != Fate::built) continue;
      Binary ours = batch.members[i].binary;
      const Binary plain = compiler_->compile(members[i], target);
      EXPECT_GT(ours.compile_ms, 0);
      if (ours.ok()) {
        EXPECT_TRUE(instructions(batch.images.at(batch.members[i].image), ours.entry) ==
                    instructions(plain.image, plain.entry));
      }
      ours.entry = plain.entry;
      ours.compile_ms = plain.compile_ms;
      EXPECT_EQ(to_record(ours).report, to_record(plain).report);
    }
    return mapped(batch.members, &BatchResult::Member::fate);
  }

  /// The machine code of a kernel, read without the product's help.
  static std::string instructions(const std::string& cubin, const std::string& entry) {
    Elf64_Ehdr file;
    std::memcpy(&file, cubin.data(), sizeof file);
    std::vector<Elf64_Shdr> sections(file.e_shnum);
    std::memcpy(sections.data(), &cubin[file.e_shoff], sections.size() * sizeof(Elf64_Shdr));
    for (const Elf64_Shdr& section : sections)
      if (&cubin[sections[file.e_shstrndx].sh_offset + section.sh_name] == ".text." + entry)
        return cubin.substr(section.sh_offset, section.sh_size);
    throw std::runtime_error("there is no kernel " + entry);
  }

  const std::vector<Fate> built_{Fate::built, Fate::built};
  const std::vector<Fate> alone_{Fate::alone, Fate::alone};
};

INSTANTIATE_TEST_SUITE_P(Each, Batches, testing::Values("Found", "Twelve"),
                         [](const auto& each) { return each.param; });

TEST_P(Batches, MacrosAndHeadersStartAfreshForEachMember) {
  folder_.write("once.h", "#pragma once\n__device__ int once() { return N; }\n");
  folder_.write("guarded.h", "#ifndef GUARDED\n#define GUARDED\nconstexpr int kTwice = 2 * N;\n#endif\n");
  recipe_.options = {"-DGIVEN=7", "--use_fast_math"};
  recipe_.prelude = "#define TILE 5\nconstexpr int kFixed = 9;\n";
  EXPECT_EQ(fates(variants(R"(
    #include <stdio.h>
    #include "once.h"
    #include "guarded.h"
    #include "once.h"
    #include "guarded.h"
    #ifndef GIVEN
    #define GIVEN 1
    #endif
    #if N == 2
    #define ONLY_FIRST
    #endif
    const int TILE = 1;
    enum { kLow = N, kHigh };
    typedef struct { float a[N]; } Row;
    extern "C" __global__ void __launch_bounds__(32 * N) k(int* x, Row row) {
      extern __shared__ float dynamic[];
      __shared__ int fixed[N * TILE];
      fixed[*x] = once() + kTwice * GIVEN + kHigh + kFixed, dynamic[*x] = row.a[N - 1] / x[3];
      __syncthreads();
    #ifdef ONLY_FIRST
      x[1] = 77;
    #endif
      *x = fixed[1] + dynamic[2];
    }
    int main() { puts(__FILE__); })")),
            built_);
}

TEST_P(Batches, OneMembersDynamicSharedMemoryMovesNoOthers) {
  for (const char* target : {"sm_80", "sm_90"})
    EXPECT_EQ(fates(variants(R"(
      __global__ void k(int* x) {
        __shared__ int s[N];
      #if N == 2
        extern __shared__ __align__(256) int more[];
      #elif N == 3
        extern __shared__ int more[];
      #else
        int* more = x;
      #endif
        s[*x] = more[*x];
        __syncthreads();
        *x = s[1] + more[1];
      })",
                             {2, 3, 5}),
                    target),
              std::vector(3, Fate::built));
}

TEST_P(Batches, AKernelsNameMayUseTheParameters) {
  recipe_.kernel = "mine::k<double, N>";
  for (const char* target : {"sm_80", "sm_90"})
    EXPECT_EQ(fates(variants(R"(
      namespace mine {
      template <class T> __device__ T part(T a) { return a / 3.3 + sqrt(a); }
      template <class T, int M> __global__ void k(T* x) { for (int i = 0; i < M; ++i) x[i] = part(x[i + 1]); }
      })"),
                    target),
              built_);
}

TEST_P(Batches, CubGivesTheCodeOfItsWholeHeaders) {
  if (compiler_->toolkit().include_folders.empty()) GTEST_SKIP() << "no CUDA headers match this NVRTC";
  compiler_->precompile_in(folder_ / "precompiled");
  recipe_.options = {"--diag-suppress=1444"};  // CUB 2.8 uses what it has deprecated itself.
  const auto members = variants(R"(
    #include <cub/block/block_reduce.cuh>
    using namespace cub;
    __global__ void k(float* x) {
      __shared__ BlockReduce<float, 64>::TempStorage storage;
      float items[N];
      for (int i = 0; i < N; ++i) items[i] = x[threadIdx.x + 64 * i];
      x[threadIdx.x] = BlockReduce<float, 64>(storage).Sum(items);
    })",
                                {8, 3});
  EXPECT_EQ(fates(members), built_);
  const Binary trimmed = compiler_->compile(members[0], "sm_80");
  Environment environment;
  environment.nvrtc = compiler_->toolkit().path;
  const Binary whole =
      Compiler(environment, absent_device("sm_80"))
          .compile(TranslatedRecipe{members[0].recipe, translate(members[0].recipe, Dialect::verbatim)},
                   "sm_80");
  EXPECT_TRUE(instructions(trimmed.image, trimmed.entry) == instructions(whole.image, whole.entry));
}

TEST_P(Batches, AFailureSparesTheOthers) {
  const std::string text = R"(
    template <int M> struct Check { static_assert(M != 3, "not three"); };
    #if N == 4
    #error not four
    #endif
    __global__ void k(int* x) {
      __shared__ int s[N];
    #if N == 5
      int unused;
    #endif
      s[*x] = sizeof(Check<N>);
      __syncthreads();
      *x = s[1];
    })";
  using enum BatchResult::Member::Fate;
  EXPECT_EQ(fates(variants(text, {2, 3, 6})), (std::vector{again, alone, again}));
  EXPECT_EQ(fates(variants(text, {4, 2})), (std::vector{alone, again}));
  EXPECT_EQ(fates(variants(text, {2, 5})), (std::vector{built, alone}));
  EXPECT_EQ(fates(variants(text, {20000, 2, 30000})), (std::vector{built, built, built}));
}

TEST_P(Batches, WhatANamespaceWouldChangeIsHandedBack) {
  for (const char* text : {
           // In a namespace, each of the first three would hide the built-in functions of its name.
           "__device__ int max(char2 a, float b) { return 0; } __global__ void k(int* x) { *x = N; }",
           "__device__ float fabs(int a) { return 1; } __global__ void k(float* x) { *x = fabs(*x) + N; }",
           "namespace { __device__ int min(int2) { return N; } } __global__ void k() {}",
           "__device__ int f() { return N; } __global__ void k(int* x) { *x = ::f(); }",
           "#undef __CUDACC_RTC__\n__global__ void k(int* x) { *x = N; }",
           "__global__ void k(int* x) { static int calls; *x = calls += N; }",
           "__global__ void k(int* x) { printf(\"%d\", N); }",
           "__noinline__ __device__ int f(int a) { return a * N; } __global__ void k(int* x) { *x = f(*x); }",
       }) {
    SCOPED_TRACE(text);
    const auto members = variants(text);
    ASSERT_TRUE(compiled(compiler_->compile(members[0], "sm_80")));
    ASSERT_TRUE(members[0].translation.footprint);
    EXPECT_EQ(fates(members), alone_);
  }
}

TEST_P(Batches, WhatTheCompilerCannotCheckIsNeverTried) {
  folder_.write("early.h", "template <class T> __device__ int g(T) { return 1; }\n");
  folder_.write("late.h", "__device__ int g(float2) { return 2; }\n");
  const std::string kernel = "\n__global__ void k(int* x) { *x = N; }";
  EXPECT_TRUE(variants("struct A { __device__ A operator+(A); };" + kernel)[0].translation.footprint);
  for (const char* text : {
           "__constant__ float table[4];",
           "#define SPACE __device__\nSPACE const int table[4] = {};",
           "__device__ float2 operator+(float2 a, float2 b) { return a; }",
           "__device__ void swap(float2& a, float2& b) {}",
           "#if __CUDA_ARCH__ > 1\n#define F(f) __device__ int f(int2) { return 0; }\n#endif\nF(max)",
           "#if __CUDA_ARCH__ > 1\n#define NAME max\n#endif\n__device__ int NAME(int2) { return 0; }",
           "#include \"early.h\"\ntemplate <class T> __device__ int f(T a) { g(a); }\n#include \"late.h\"",
           "constexpr int kCount = __COUNTER__;",
           "#pragma pack(1)",
           "#if N > 2\n#include <cuda_fp16.h>\n#endif",
           "__device__ void f() { extern __device__ int elsewhere(); }",
           "namespace mine {} using namespace mine;",
       })
    EXPECT_FALSE(variants(text + kernel)[0].translation.footprint) << text;
  recipe_.options = {"-lineinfo"};
  EXPECT_FALSE(variants(kernel)[0].translation.footprint);
}

TEST_P(Batches, OnlyTwinsShareACode) {
  const auto codes = [&](const std::string& text) {
    const auto members = variants(text);
    return mapped(members, [&](const TranslatedRecipe& one) {
      const Binary binary = compiler_->compile(one, "sm_80");
      EXPECT_EQ(from_record(to_record(binary)).value().code, binary.code);
      return binary.code;
    });
  };
  const auto twins =
      codes("__global__ void other(int* x) { *x = N; } __global__ void k(int* x) { *x = N / 2; }");
  EXPECT_EQ(twins[0], twins[1]);
  for (const char* text : {
           "__global__ void k(int* x) { *x = N; }",
           "__global__ void k(double* x) { *x *= 1.2345678912345 + N * 1e-13; }",
           "__global__ void __launch_bounds__(32 * N) k(int* x) { *x = 1; }",
           "__global__ void k(int* x) { __shared__ int s[N]; s[*x] = 1; __syncthreads(); *x = s[1]; }",
           "__device__ int table[2] = {1, N}; __global__ void k(int* x) { *x = table[*x]; }",
           "__global__ void k(int* x) { static int count = N; *x = ++count; }",
       }) {
    const auto pair = codes(text);
    EXPECT_NE(pair[0], pair[1]) << text;
  }
}

TEST(Records, OneWithoutACodeGetsThatOfItsImageUnlessCubWasMiscompiled) {
  const auto read = [](const std::string& image) {
    cache::BinaryRecord record = to_record({.image = image, .entry = "k"});
    boost::erase_first(record.report, R"("code":"",)");
    return from_record(record);
  };
  EXPECT_EQ(read("one").value().code, read("one").value().code);
  EXPECT_NE(read("one").value().code, read("two").value().code);
  EXPECT_FALSE(read("an assertion in ThreadReduceSimd"));
}

TEST(Translator, ServesEveryRecipeOfItsKey) {
  Recipe first{.prelude = "#define N 1\n#define T int\n", .kernel = "k"};
  first.sources = std::make_shared<Sources>(collect_sources(
      {"mine.cu", "#include <cuda_fp16.h>\nconst int N = 4;\n__global__ void k(T* x) { *x = N; }"}));
  Recipe second = first, third = first;
  second.prelude = "#define N 256\n#define T int\n";
  third.prelude = "#define N 1\n#define T uint\n";
  EXPECT_EQ(Translator::key(first), Translator::key(second));
  EXPECT_TRUE(Translator(first).translate(second) == translate(second));
  EXPECT_NE(Translator::key(first), Translator::key(third));
}

}  // namespace
}  // namespace autotune::jit
