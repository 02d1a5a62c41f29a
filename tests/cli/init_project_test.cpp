// `init` on a file that is part of a project.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

class InitInAProject : public testing::Test {
 protected:
  Json draft(const std::string& source, const std::string& flags = "") {
    project_.write("k.cu", source);
    Json result = project_.json("init k.cu --force" + flags);
    text_ = project_.read("k.toml");
    return result;
  }

  Project project_;
  std::string text_;
};

TEST_F(InitInAProject, ItTakesFoldersAndMacrosFromFlagsOrFromTheBuild) {
  fs::create_directories(project_.path("my include"));
  fs::create_directories(project_.path("include"));
  fs::create_directories(project_.path("build"));
  for (const char* folder : {"include", "my include"})
    project_.write(folder + std::string("/real.h"),
                   "template <bool> struct Pick { using type = float; };\ntemplate <> struct Pick<true> { "
                   "using type = double; };\n"
                   "using real = Pick<WIDE>::type;\n");
  const std::string source = R"(#include "real.h"
    __global__ void k(int n, real* y) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] *= 2; })";
  const Json without = draft(source);
  EXPECT_EQ(without.at("compiles"), false);
  EXPECT_TRUE(mentions(without.at("log"), {"real.h"}));

  EXPECT_EQ(draft(source, " -I include -DWIDE=1").at("compiles"), true);
  EXPECT_TRUE(mentions(text_, {R"("-Iinclude", "-DWIDE=1")", R"(type = "double")"}));
  EXPECT_TRUE(ends_with(project_.run("init k.cu --force -I absent"), 2, {"absent", "no such folder"}));

  project_.write("build/folders.rsp", "-I\"../my include\"\n");
  project_.write("build/compile_commands.json", R"([{"directory": ".", "file": "../k.cu", "command":
    "/usr/bin/nvcc -forward-unknown-to-host-compiler -DWIDE=0 --options-file folders.rsp -O3 -x cu -c ../k.cu -o k.o"}])");
  EXPECT_TRUE(draft(source).at("todo").as_array().empty());
  EXPECT_TRUE(mentions(text_, {R"(["-Imy include", "-DWIDE=0"])", R"(type = "float")"}));
  EXPECT_TRUE(ends_with(project_.run("compile k.toml --arch sm_90"), 0, {}));
  EXPECT_TRUE(ends_with(project_.run("init axpy.cu --kernel axpy --compile-commands build"), 2,
                        {"no command for axpy.cu"}));
  project_.write("build/compile_commands.json", R"([{"directory": ".", "file": "../k.cu"}])");
  EXPECT_TRUE(ends_with(project_.run("init k.cu --force"), 2, {"k.cu has neither a command nor arguments"}));
}

TEST_F(InitInAProject, ConditionsFollowTheArithmeticOfC) {
  EXPECT_EQ(
      draft("#define WIDTH 3\n#if WIDTH / 2 == 1 && -1 > 0u\n__global__ void taken(float* y) { *y = 1; }\n"
            "#else\n__global__ void other(float* y) { *y = 2; }\n#endif")
          .at("kernel"),
      "taken");
}

TEST_F(InitInAProject, ItFollowsTheHostsValuesFromMain) {
  const Json result = draft(R"(
    __global__ void k(float* out, const float* in, int N, int C) {
      const float* row = in + blockIdx.x * C;
      for (int c = threadIdx.x; c < C; c += blockDim.x) atomicAdd(out + blockIdx.x, row[c]);
    }
    void sums(float* out, const float* in, int N, int C, int threads) { k<<<N, threads>>>(out, in, N, C); }
    int main() {
      int B = 8, T = 16, C = 768;
      float *a, *b;
      cudaMalloc(&a, B * T * sizeof(float));
      cudaMalloc(&b, B * T * C * sizeof(float));
      sums(a, b, B * T, C, 128);
    })");
  EXPECT_TRUE(result.at("todo").as_array().empty()) << text_;
  EXPECT_TRUE(
      mentions(text_, {"N = 128", "C = 768", R"(size = "N",)", R"(size = "N * C")", "BLOCK = [128,"}));
}

TEST_F(InitInAProject, AGridsUnknownExtentBecomesASizeAndIndicesBoundABuffer) {
  draft(R"(
    __global__ void k(const float* in, float* out, long in_stride, int width) {
      const float* row = in + blockIdx.x * in_stride;
      for (int c = threadIdx.x; c < width; c += blockDim.x) out[blockIdx.x * width + c] = row[c];
    }
    #define LAUNCH(stride) k<<<num_rows, 256>>>(in, out, stride, width)
    void copy(const float* in, float* out, int num_rows, long pitch, int width) { LAUNCH(pitch); })");
  EXPECT_TRUE(mentions(text_, {"num_rows = ", R"(grid = "num_rows")", R"(value = "width")"})) << text_;
  EXPECT_FALSE(mentions(text_, {"\"TODO\""})) << text_;
}

TEST_F(InitInAProject, TheCompilerGivesTheConstantsOfClasses) {
  draft(R"(
    template <class T> struct Pack { static constexpr int size = 16 / sizeof(T); };
    using Wide = Pack<short>;
    #define BLOCKS(count, each) (((count) + (each) - 1) / (each))
    __global__ void k(short* y, int n) {
      int first = (blockIdx.x * blockDim.x + threadIdx.x) * Wide::size;
      for (int i = first; i < n && i < first + Wide::size; ++i) y[i] += 1;
    }
    void run(short* y, int n, int threads) { k<<<BLOCKS(n, threads * Wide::size), threads>>>(y, n); })");
  EXPECT_TRUE(mentions(text_, {"BLOCK * 8"})) << text_;
  EXPECT_FALSE(mentions(text_, {"\"TODO\""})) << text_;
}

TEST_F(InitInAProject, AMacroThatLaunchesGetsItsArgumentsAndABufferItsWholeReach) {
  const Json result = draft(R"(
    namespace ops {
    template <class T> __device__ T twice(const T& x) { return x + x; }
    template <class T, T (*F)(const T&)> __global__ void k(T* out, const T* in, int d, long spare) {
      (void)spare;
      for (int i = threadIdx.x; i < d; i += blockDim.x)
        out[blockIdx.x * d + i] = F(in[blockIdx.x * 2 * d + d + i]);
    }
    }
    #define LAUNCH(F) ops::k<real, F<real>><<<num_rows, std::min(d, 1024)>>>(out, in, d, spare)
    template <class real> void run(real* out, real* in, int num_rows, int d, long spare) { LAUNCH(ops::twice); })");
  EXPECT_EQ(result.at("compiles"), true);
  EXPECT_TRUE(
      mentions(text_, {"BLOCK = [", R"(F_VALUE = "ops::twice<T_TYPE>")", "(num_rows - 1) * 2) * d + d + d"}))
      << text_;
  EXPECT_FALSE(mentions(text_, {"\"TODO\""})) << text_;
}

TEST_F(InitInAProject, TheStridesOfAGridsAxesAreThoseOfDenseData) {
  draft(R"(
    __global__ void k(float* x, int ncols, long stride_row, long stride_channel) {
      const int nrows = gridDim.x;
      x += blockIdx.y * stride_channel + blockIdx.x * stride_row;
      for (int c = threadIdx.x; c < ncols; c += blockDim.x) x[c] /= nrows;
    }
    void run(float* x, int ncols, int nrows, int nchannels, long a, long b) {
      k<<<dim3(nrows, nchannels), 128>>>(x, ncols, a, b);
    })");
  EXPECT_TRUE(
      mentions(text_, {R"(grid = ["nrows", "nchannels"])", R"(value = "ncols * nrows")", "(nchannels - 1)"}))
      << text_;
}

TEST_F(InitInAProject, WhatItCannotKnowIsMarked) {
  draft(R"(struct Shape { int rows, columns; };
    struct Padded : public Shape { float pad; };
    __global__ void k(Shape shape, float* y) { y[threadIdx.x] = shape.rows; })");
  EXPECT_TRUE(mentions(text_, {R"(name = "rows")", R"(name = "columns")"}));
  EXPECT_FALSE(mentions(text_, {R"(name = "pad")"}));

  draft(
      R"(__global__ void k(int n, float* y) { int i = blockIdx.x * 512 + threadIdx.x; if (i < n) y[i] *= 2; }
    void run(int n, float* y) { int threads = n; if (n > 512) threads = 512; k<<<(n + 511) / 512, threads>>>(n, y); })");
  EXPECT_TRUE(mentions(text_, {"block = 512"}));

  const Json result = draft("template <class T, T (*F)(const T&)> __global__ void k(T* y) { *y = F(*y); }");
  EXPECT_TRUE(mentions(text_, {R"(F_VALUE = "TODO")"}));
  EXPECT_TRUE(result.at("compiles").is_null());
}

}  // namespace
}  // namespace autotune::test
