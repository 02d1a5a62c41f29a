// `init`, on kernels in the styles that people write.
#include "base/fail.hpp"
#include "base/text.hpp"
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

std::string init_fixture(const std::string& name) {
  return read_file(AUTOTUNE_FIXTURES "/init/" + name, 1 << 16);
}

/// Drafts a spec that leaves nothing to fill in, compiles it, and returns its text.
std::string drafted(const std::string& name, const std::string& flags = "") {
  const Project project;
  project.write("affine.cuh", init_fixture("affine.cuh"));
  project.write("k.cu", init_fixture(name));
  EXPECT_TRUE(project.json("init k.cu" + flags).at("todo").as_array().empty()) << project.read("k.toml");
  EXPECT_TRUE(ends_with(project.run("compile k.toml --arch sm_90"), 0, {})) << name;
  return project.read("k.toml");
}

std::string text_of_draft(const std::string& source, const std::string& flags = "") {
  const Project project;
  project.write("k.cu", source);
  EXPECT_TRUE(ends_with(project.run("init k.cu" + flags), 0, {}));
  return project.read("k.toml");
}

TEST(Init, StartsFromTheBlockOfTheSourcesOwnLaunch) {
  EXPECT_TRUE(mentions(
      drafted("vector_add.cu"),
      {R"("A", type = "float", size = "numElements" })", R"("numElements", access = "out")",
       "BLOCK = [128, 256,", "numElements = 50000", R"x(grid = "(numElements + BLOCK - 1) // BLOCK")x"}));
}

TEST(Init, TunesAMacroOfAnyNameThatTilesTheLaunch) {
  const std::string kernel = R"(
    #define TX 32
    #define TY 8
    __global__ void k(float* out, int w, int h) {
      int x = blockIdx.x * TX + threadIdx.x, y = blockIdx.y * TY + threadIdx.y;
      if (x < w && y < h) out[y * w + x] = x;
    }
    void run(float* out, int w, int h) { dim3 b(TX, TY), )";
  const std::string launch = "; k<<<g, b>>>(out, w, h); }";
  EXPECT_TRUE(
      mentions(text_of_draft(kernel + "g((w + TX - 1) / TX, cdiv(h, TY))" + launch),
               {"TX = [32, 16, 8]", "TY = [8, 16, 32]", R"(block = ["TX", "TY"])", "ceil_div(h, TY)"}));
  // Here they may be dimensions of the data.
  for (const char* grid : {"g(TX, TY)", "g(w / TX, h / TY)"})
    EXPECT_TRUE(mentions(text_of_draft(fmt::format("{}{}{}", kernel, grid, launch)),
                         {"may change the result: TX, TY"}));
}

TEST(Init, SizesTheBuffersOfALongGeneratedKernel) {
  std::string source =
      "__global__ void k(float* x, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
      "if (i >= n) return; int a0 = i;\n";
  for (int j = 0; j < 200; ++j) source += fmt::format("int a{1} = a{0}; x[i] += x[a{1}];\n", j, j + 1);
  EXPECT_TRUE(
      mentions(text_of_draft(source + "}"), {R"(size = "n", access = "inout")", "ceil_div(n, BLOCK)"}));
}

TEST(Init, TakesSizesValuesAndTheLaunchFromTheHost) {
  const std::string spec = drafted("hosted.cu", " --kernel smooth");
  EXPECT_TRUE(
      mentions(spec, {R"(size = "(w + span - 1) * h")", R"(size = "span")", R"(size = "w * h")", "w = 640",
                      "span = 5", R"(value = "w + span - 1")", "value = 0.5", "BLOCK_Y = [8,",
                      R"x(grid = ["ceil_div(w, BLOCK_X)", "(h + BLOCK_Y - 1) // BLOCK_Y"])x",
                      R"x(shared = "BLOCK_X * sizeof('double')")x"}));
  EXPECT_EQ(spec.find("options"), std::string::npos);
}

TEST(Init, TunesConstantsAndLetsAnArgumentFollowThem) {
  const std::string spec = text_of_draft(R"(
    const int threadsPerBlock = 128;
    int numThreadsOnHost = 4;
    __global__ void k(float* x, int n, int each) {
      constexpr int UNROLL = 2;
      for (int j = 0; j < each * UNROLL; ++j)
        if (int i = j * threadsPerBlock + threadIdx.x; i < n) x[i] = 1;
    }
    void run(float* x, int n) { k<<<1, threadsPerBlock>>>(x, n, n / threadsPerBlock + 1); })");
  EXPECT_TRUE(mentions(spec, {"threadsPerBlock = [128,", "UNROLL = [2,", R"(block = "threadsPerBlock")",
                              R"(value = "n // threadsPerBlock + 1")", "each launch works out"}));
}

TEST(Init, TakesAKernelsOwnCountOfThreadsAndTheWiderOfTwoLoops) {
  EXPECT_TRUE(mentions(text_of_draft(R"(
    template <int BN, int TN> __global__ void k(const float* in, float* out, int n) {
      int thread_num = BN / TN;
      for (int i = threadIdx.x; i < n / 4; i += thread_num) use(((float4*)in)[i]);
      for (int i = n / 4 * 4; i < n; ++i) out[blockIdx.x * BN] += in[i];
    })"),
                       {R"(block = "BN_VALUE // TN_VALUE")", R"("in", type = "float", size = "n" })"}));
}

TEST(Init, PassesOverAHostsGridThatWouldNotFollowTheBlock) {
  EXPECT_TRUE(mentions(text_of_draft(init_fixture("hosted.cu"), " --kernel twice"),
                       {"BLOCK = [128,", R"x(grid = "ceil_div(n, BLOCK)")x"}));
}

TEST(Init, QuotesTheHostWhereTheKernelIsNotToldASize) {
  EXPECT_TRUE(
      mentions(text_of_draft(init_fixture("hosted.cu"), " --kernel flip"),
               {"EDGE_VALUE = 8", R"(block = ["EDGE_VALUE", "EDGE_VALUE"])", R"(size = "TODO")",
                "allocates `wide * shape.y * sizeof(float)`", R"(grid = ["wide // EDGE_VALUE", "TODO"])",
                "launches `shape.y / EDGE_VALUE`", "stands for the template parameter"}));
}

TEST(Init, LeavesATodoAndAProblemTableWhereSizesDoNotShow) {
  EXPECT_TRUE(
      mentions(text_of_draft("__global__ void k(int* y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }"),
               {R"(size = "TODO")", "[problem]\nn = ", "ceil_div(a size, BLOCK)"}));
  EXPECT_TRUE(mentions(text_of_draft(R"(__global__ void k(float* y, int n, int depth) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) for (int z = 0; z < depth; ++z, y += n) y[i] = 1;
})"),
                       {R"(size = "TODO")", "depth may have a part"}));
}

TEST(Init, DoesNotGuessAtWhatAnArgumentBounds) {
  EXPECT_TRUE(mentions(text_of_draft(R"(__global__ void k(const float* x, float* bins, int n, int num_bins) {
  extern __shared__ float own[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int b = threadIdx.x; b < num_bins && i < n; b += blockDim.x) bins[b] = own[b] + x[i];
})"),
                       {R"("x", type = "float", size = "n")", R"("bins", type = "float", size = "TODO")",
                        R"(shared = "TODO")"}));
}

TEST(Init, FollowsStrides) {
  const std::string head = R"(__global__ void k(const float* a, float* b, int m, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;)";
  EXPECT_TRUE(mentions(text_of_draft(head + "if (x < n && y < m) b[y * n + x] = a[(y * n + x) * 3 + 2]; }"),
                       {R"(size = "m * n * 3" })", R"(size = "m * n", access)"}));
  EXPECT_TRUE(mentions(text_of_draft(head + "b[x * n + y] = a[x * n + y]; }"), {R"(grid = ["TODO", )"}));
}

TEST(Init, DeducesATemplatesTypeFromAnAllocation) {
  EXPECT_TRUE(mentions(text_of_draft(R"(template <class T> __global__ void k(T* y) { y[threadIdx.x] = 1; }
int main() { double* y; cudaMalloc(&y, 32 * sizeof(double)); k<<<1, 32>>>(y); })"),
                       {R"(T_TYPE = "double")"}));
}

TEST(Init, NamesQuotedHeadersThatItCannotFind) {
  EXPECT_TRUE(mentions(text_of_draft("#include \"far/away.h\"\n" + init_fixture("spmv.cu")),
                       {R"(options = []  # CHECK: could not find "far/away.h")", "-IFOLDER"}));
  const Project project;
  project.write("k.cu", "#include \"kernels.cuh\"\n");
  EXPECT_TRUE(ends_with(project.run("init k.cu"), 2, {"no __global__", R"(could not find "kernels.cuh")"}));
}

TEST(Init, LaunchesAWarpForEachRowAndFillsIndicesOfATemplatesType) {
  EXPECT_TRUE(mentions(
      text_of_draft(R"(template <class Index>
__global__ void k(int rows, const Index* starts, const Index* col, const float* x, float* y) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / 32;
  if (row < rows) for (int j = starts[row]; j < starts[row + 1]; ++j) y[row] += x[col[j]];
})"),
      {"ceil_div(rows * 32, BLOCK)", R"x(generate = "i * nnz // (rows)")x", R"(random = [0, "rows"])"}));
}

TEST(Init, SizesMatricesByTheBoundsOfTheirIndices) {
  EXPECT_TRUE(mentions(drafted("matmul.cu"),
                       {R"("A", type = "float", size = "M * K")", R"("B", type = "float", size = "K * N")",
                        R"(size = "M * N", access = "out")", "TILE = [16,", R"(block = ["TILE", "TILE"])",
                        R"x(grid = ["ceil_div(N, TILE)", "ceil_div(M, TILE)"])x"}));
  EXPECT_TRUE(mentions(drafted("several.cu", " --kernel row_sums"),
                       {R"(size = "rows * cols" })", R"(size = "rows", access = "out")"}));
  EXPECT_TRUE(mentions(drafted("transpose.cu"), {R"(block = ["TILE_DIM", "BLOCK_ROWS"])",
                                                 R"("idata", type = "float", size = "width * height" })"}));
}

TEST(Init, TurnsTemplateParametersIntoConstantsAndParameters) {
  EXPECT_TRUE(
      mentions(drafted("templated.cu"),
               {"blas::detail::axpy<T_TYPE, BLOCK_SIZE_VALUE, ITEMS_PER_THREAD_VALUE>", R"(T_TYPE = "float")",
                "ITEMS_PER_THREAD_VALUE = [2, 1,", R"(access = "inout")",
                "ceil_div(len, BLOCK_SIZE_VALUE * ITEMS_PER_THREAD_VALUE)", R"("arg5", type = "int")"}));
  EXPECT_TRUE(mentions(drafted("cub_sum.cu"), {R"(block = "BLOCK_THREADS_VALUE")", R"("unsigned long long")",
                                               R"(size = "1", access = "inout", value = 0)"}));
}

TEST(Init, LeavesProblemConstantsAlone) {
  EXPECT_TRUE(mentions(drafted("blur.cu"), {"change the result: RADIUS, PI", R"(name = "weights")",
                                            R"(type = "unsigned char", size = "height * width")",
                                            R"(block = ["BLOCK_X", "BLOCK_Y"])"}));
  EXPECT_TRUE(mentions(drafted("histogram.cu"),
                       {"change the result: NUM_BINS", R"(size = "256", access = "inout", value = 0)"}));
}

TEST(Init, TunesPaddingOnlyOfSharedMemory) {
  const Project project;
  project.write("k.cu", R"(#define PAD 1
#define PADDING 2
#define AT(ROW, I) ((ROW) * 32 + (I))
__global__ void k(float* y, int rows, int cols) {
  __shared__ float tile[32 + PAD];
  const size_t row = (size_t)blockIdx.x;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) y[row * cols + c] = tile[AT(0, PADDING)];
})");
  EXPECT_TRUE(project.json("init k.cu").at("todo").as_array().empty());
  EXPECT_TRUE(mentions(project.read("k.toml"), {"PAD = [1, 0]", "change the result: PADDING",
                                                R"(size = "rows * cols")", R"(grid = "rows")"}));
}

TEST(Init, KeepsIndexArraysInRange) {
  EXPECT_TRUE(mentions(drafted("spmv.cu"), {R"x(size = "num_rows + 1", generate = "i * nnz // (num_rows)")x",
                                            R"("col", type = "int", size = "nnz", random = [0, "num_rows"])",
                                            R"("values", type = "double", size = "nnz")"}));
}

TEST(Init, DefinesWhatKernelTunerWould) {
  EXPECT_TRUE(
      mentions(drafted("kernel_tuner.cu"), {"block_size_x = [256,", "use_ldg = [0, 1]", "UNROLL = [1,",
                                            "ceil_div(n, block_size_x * tile_size_x)"}));
}

TEST(Init, SizesDynamicSharedMemoryAndWarnsOfResultsForEachBlock) {
  EXPECT_TRUE(mentions(drafted("reduce.cu"), {R"x(shared = "BLOCK * sizeof('float')")x",
                                              "ceil_div(n, BLOCK * 2)", "partial_sums"}));
}

TEST(Init, FindsAKernelInAHeaderAndPassesItsStruct) {
  EXPECT_TRUE(
      mentions(drafted("several.cu", " --kernel affine"),
               {R"(name = "shift", type = "float")", R"(type = "__half")", "BLOCK = [256, 64, 128]"}));
}

TEST(Init, FindsKernelsAfterFunctionsThatTheOutlineDoesNotUnderstand) {
  const Project project;
  project.write("k.cu", R"(namespace a::b { inline namespace c {
enum Mode pick() { return kFast; }
__global__ void first(float* y) {} }
template <int N> __device__ std::enable_if_t<N < 4> f() {}
extern "C" { __global__ void second(float* y) {} } }
__global__ void third(float* y) {})");
  EXPECT_TRUE(ends_with(project.run("init k.cu"), 2, {"--kernel: a::b::c::first, a::b::second, third"}));
}

TEST(Init, PassesTheFieldsOfABaseClassAndDoesNotGuessAtADerivedOne) {
  EXPECT_TRUE(
      mentions(text_of_draft(R"(struct Base { public: float a{1}, b; float sum() const { return a + b; } };
struct Derived : public Base { float c; };
__global__ void k(Base base, Derived derived, float* y) { *y = base.sum() + derived.c; })"),
               {R"("base", fields = [)", R"(    { name = "a", type = "float", value = 1 })",
                R"(    { name = "b", type)", R"("derived", type = "TODO")"}));
}

TEST(Init, DraftsStructsOfPointersTablesAndOptionalBuffers) {
  EXPECT_TRUE(mentions(drafted("gathered.cu"),
                       {R"(    { name = "n", type = "int" })", R"(    { name = "in", fields = [)",
                        R"(      { name = "data", type = "__nv_fp8_e4m3", size = "n" })",
                        R"("bias", type = "float", size = "n", optional = true })",
                        R"("p_out_data", type = "complex64", size = "n", access = "out")",
                        R"("rows", type = "float", pointers = "m", size = "n" })", "ceil_div(n, BLOCK)"}));
}

TEST(Init, WritesOutAnArrayInAStructAndDoesNotGuessAtBitFields) {
  EXPECT_TRUE(mentions(text_of_draft("struct S { float w[2]; int a : 3, b : 5; float* y; };\n__global__ void "
                                     "k(S s) { *s.y = s.w[s.a + s.b]; }"),
                       {R"("w", fields = [)", R"("w_1", type = "float", value = 1 })",
                        R"("a", type = "TODO")", R"("b", type = "TODO")"}));
}

TEST(Init, MakesATensorMapALocalOfTheSpec) {
  const Project project;
  project.write(
      "k.cu",
      "#include <cuda.h>\n__global__ void k(const __grid_constant__ CUtensorMap map, int n, float* y) {\n"
      "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = 0; }");
  EXPECT_EQ(project.json("init k.cu").at("todo").as_array().size(), 2U);
  std::string spec = replaced(project.read("k.toml"), R"("TODO", shape = ["TODO", "TODO"])",
                              R"("float", shape = ["n", 64])");
  project.write("k.toml", replaced(spec, R"(["TODO", "TODO"])", "[8, 64]"));
  EXPECT_TRUE(mentions(project.run("compile k.toml --arch sm_90").out, {" fits: "}));
}

TEST(Init, AsksWhichOfSeveralKernels) {
  const Project project;
  for (const char* name : {"several.cu", "affine.cuh"}) project.write(name, init_fixture(name));
  EXPECT_TRUE(ends_with(project.run("init several.cu"), 2, {"2 kernels", "--kernel: affine, row_sums"}));
  EXPECT_TRUE(ends_with(project.run("init several.cu --kernel rowsums"), 2, {"did you mean 'row_sums'"}));
  EXPECT_FALSE(fs::exists(project.path("several.toml")));
  project.write("host.cu", "int main() {}");
  EXPECT_TRUE(ends_with(project.run("init host.cu"), 2, {"no __global__ function"}));
  EXPECT_TRUE(ends_with(project.run("tune host.cu"), 2, {"autotune init host.cu"}));
}

TEST(Init, MarksWhatItCannotGuessAndTuneNamesTheLine) {
  const Project project;
  project.write("k.cu", init_fixture("unknowns.cu"));
  const Json result = project.json("init k.cu");
  ASSERT_EQ(result.at("todo").as_array().size(), 2);
  for (const int index : {1, 0}) {  // Constants are read before arguments.
    const std::string line = serialize(result.at("todo").at(index).at("line"));
    EXPECT_TRUE(ends_with(project.run("tune k.toml"), 2, {"k.toml:" + line + ":", "fill it in"}));
    project.write("k.toml", replaced(project.read("k.toml"), index == 1 ? R"(DEGREE = "TODO")" : R"("TODO")",
                                     index == 1 ? "DEGREE = 3" : "3"));
  }
  EXPECT_TRUE(ends_with(project.run("compile k.toml --arch sm_90"), 0, {}));
}

TEST(Init, ReplacesASpecOnlyWhenForcedAndNeverTheSource) {
  const Project project;
  project.write("k.cu", init_fixture("spmv.cu"));
  project.write("k.toml", "mine");
  EXPECT_TRUE(ends_with(project.run("init k.cu"), 2, {"k.toml exists", "--force"}));
  EXPECT_EQ(project.read("k.toml"), "mine");
  EXPECT_TRUE(ends_with(project.run("init k.cu --force --output k.cu"), 2, {"other than the source"}));
  EXPECT_EQ(project.read("k.cu"), init_fixture("spmv.cu"));
  EXPECT_TRUE(ends_with(project.run("init k.cu --output missing/k.toml"), 2, {"cannot write"}));
  EXPECT_TRUE(mentions(project.run("init k.cu --force").out, {"Then run: autotune tune k.toml"}));
  EXPECT_TRUE(mentions(project.read("k.toml"), {"spmv"}));
}

TEST(Init, TakesFilesAsPeopleSaveThem) {
  Project project;
  const std::string source = "größe 1/it's \"a\\b\".cu";
  std::string text = "\xEF\xBB\xBF";
  for (const char c : init_fixture("matmul.cu")) text += c == '\n' ? "\r\n" : std::string(1, c);
  project.write(source, text);
  project.variables["AUTOTUNE_NVRTC"] = project.path("missing.so");
  const Outcome outcome = Process({own_folder() / "autotune", "init", source, "--output", "my k.toml"},
                                  project.path(""), project.variables)
                              .wait();
  EXPECT_TRUE(mentions(outcome.out, {"autotune tune 'my k.toml'"})) << outcome.err;
  EXPECT_TRUE(mentions(project.read("my k.toml"), {R"(source = "größe 1/it's \"a\\b\".cu")", "TILE = [16,"}));
}

TEST(Init, SurvivesASourceThatIsCutShort) {
  const Project project;
  for (const char* name : {"templated.cu", "affine.cuh"}) {
    const std::string text = init_fixture(name);
    for (std::size_t length = 0; length < text.size(); length += 37) {
      project.write("k.cu", text.substr(0, length));
      const Outcome outcome = project.run("init k.cu --force");
      EXPECT_TRUE(outcome.status == 0 || outcome.status == 2) << name << " " << length << ": " << outcome.err;
    }
  }
}

}  // namespace
}  // namespace autotune::test
