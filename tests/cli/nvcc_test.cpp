// nvcc as the second compiler.
#include <thread>

#include "tests/cli/one_kernel.hpp"

namespace autotune::test {
namespace {

/// NVRTC has no statements inside expressions.
constexpr const char* kOnlyForNvcc = "__device__ int one() { return ({ int a = 1; a; }); }\n";

class SecondCompiler : public OneKernel {
 protected:
  void SetUp() override {
    project_.variables["AUTOTUNE_NVCC"] = "";
    if (mentions(project_.run("doctor").out, {"only NVRTC"})) GTEST_SKIP() << "there is no nvcc";
    fs::create_directory(project_.path("tmp"));
    project_.variables["TMPDIR"] = project_.path("tmp");
  }
};

TEST_F(SecondCompiler, ItTakesWhatNvrtcRefusesAndTheResultSaysSo) {
  write(std::string(kOnlyForNvcc) + kStoresSize, "params = { SIZE = [6] }");
  project_.variables["AUTOTUNE_NVCC"] = "none";
  EXPECT_TRUE(ends_with(compile(), 1, {"k.cu(1): error"}));
  project_.variables["AUTOTUNE_NVCC"] = "";
  EXPECT_TRUE(mentions(compile().out, {"fits", "24 bytes", "compiled by nvcc", "1 compiled"}));
  EXPECT_TRUE(fs::is_empty(project_.path("tmp")));

  // Its binary is shipped like any other.
  project_.json("cache export shipped.db");
  project_.variables["AUTOTUNE_NVCC"] = "none";
  const Json shipped = compile(" --json --cache other.db --shared-cache shipped.db").json();
  EXPECT_EQ(shipped.at("compiled"), 0);
  EXPECT_TRUE(mentions(shipped.at("variants").at(0).at("compiler"), {"nvcc"}));
}

TEST_F(SecondCompiler, ASpecCanAskForEither) {
  write(kStoresSize, "params = { SIZE = [2] }");
  EXPECT_FALSE(variant().as_object().contains("compiler"));
  write(kStoresSize, "params = { SIZE = [2] }\ncompiler = 'nvcc'");
  EXPECT_TRUE(mentions(variant().at("compiler"), {"nvcc"}));
  write(std::string(kOnlyForNvcc) + kStoresSize, "params = { SIZE = [2] }\ncompiler = 'NVRTC'");
  EXPECT_EQ(compile().status, 1);
  write(kStoresSize, "params = { SIZE = [3] }\ncompiler = 'nvcc'");
  project_.variables["AUTOTUNE_NVCC"] = "none";
  EXPECT_TRUE(ends_with(compile(), 3, {"no nvcc"}));
  project_.variables["AUTOTUNE_NVCC"] = "/bin/false";
  EXPECT_TRUE(ends_with(compile(), 3, {"/bin/false", "AUTOTUNE_NVCC"}));
}

TEST_F(SecondCompiler, ABinaryIsKeyedOnAllThatItRead) {
  fs::create_directory(project_.path("system"));
  project_.variables["CPATH"] = project_.path("system");
  write(std::string("#include <size.h>\n") + kStoresSize);
  EXPECT_TRUE(ends_with(compile(), 1, {"size.h"}));
  for (const int size : {4, 8}) {
    project_.write("system/size.h", fmt::format("#define SIZE {}\n", size));
    EXPECT_EQ(variant().at("shared_bytes"), 4 * size);
  }
  EXPECT_EQ(compile(" --json").json().at("compiled"), 0);
}

TEST_F(SecondCompiler, ParametersTemplatesAndSymbolsWorkAsWithNvrtc) {
  write(R"(#include <vector>
    #define SCALE 2.0f
    static __constant__ float table[4];
    namespace { template <class T, int N> __global__ void k(T* y) { static_assert(sizeof(1 / SCALE) == 4 && 1 / SCALE > 0); *y = table[N]; } }
    namespace { void k(int, int) { k<float, 1><<<1, 1>>>(nullptr); } }
    int main() { int N = 1000; std::vector<int> T(N); k(N, N); })",
        "compiler = 'nvcc'\nsymbols = [{ name = 'table', type = 'float', size = 4 }]\n"
        "params = { N = [3], SCALE = [4] }\nconstants = { T = 'double' }",
        "k<T, N>");
  EXPECT_TRUE(ends_with(compile(), 2, {"parameter 1", "double*"}));
  project_.write("k.toml", replaced(project_.read("k.toml"), "'double'", "'float'"));
  EXPECT_TRUE(ends_with(compile(), 0, {}));
}

TEST_F(SecondCompiler, UsersTextNeverReachesAShell) {
  const std::string folder = "a $(touch made) `touch made`";
  fs::create_directory(project_.path(folder));
  const std::string marker = project_.path("made");
  write("static_assert(sizeof(TEXT) > 9);\n__global__ void k(float*) {}", fmt::format(R"x(compiler = 'nvcc'
options = ['-I{0}', '-DTEXT="$(touch {1})"', '-ccbin', '{1}', '-Xcompiler=-wrapper,touch,{1}'])x",
                                                                                      folder, marker));
  EXPECT_TRUE(ends_with(compile(), 0, {}));
  for (const char* option : {"-run", "-std=$(true)", "-Xptxas=-o,made"}) {
    write("__global__ void k(float*) {}", fmt::format("compiler = 'nvcc'\noptions = ['{}']", option));
    EXPECT_TRUE(ends_with(compile(), 2, {"does not pass", option}));
  }
  EXPECT_FALSE(fs::exists(marker));
}

TEST_F(SecondCompiler, AMistakeIsReportedAndARefusedConfigurationCostsNoRunOfIt) {
  project_.write_script("nvcc", "echo run >>" + project_.path("runs").string() + "; exec nvcc \"$@\"");
  project_.variables["AUTOTUNE_NVCC"] = project_.path("nvcc");
  write("static_assert(SIZE % 2 == 0);\n__global__ void k(float*) {}", "params = { SIZE = [3] }");
  EXPECT_TRUE(ends_with(compile(), 1, {"static assertion"}));
  EXPECT_EQ(project_.read("runs"), "");
  write("__global__ void k(float* y) { *y = misspelt; }");
  EXPECT_TRUE(ends_with(compile(), 1, {"k.cu(1): error", "misspelt"}));
  EXPECT_NE(project_.read("runs"), "");
}

TEST_F(SecondCompiler, ItEndsWithItsDeadlineAndLeavesNothingBehind) {
  project_.write_script("nvcc", "echo $$ >" + project_.path("pid").string() + "; exec sleep 30");
  project_.variables["AUTOTUNE_NVCC"] = project_.path("nvcc");
  write("__global__ void k(float*) {}", "compiler = 'nvcc'");
  EXPECT_TRUE(ends_with(compile(" --compile-timeout 1s"), 1, {"compile_timeout"}));
  const fs::path command = "/proc/" + std::to_string(std::stoi(project_.read("pid"))) + "/exe";
  for (int polls = 0; polls < 1000 && !fs::is_empty(project_.path("tmp")); ++polls)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_TRUE(fs::is_empty(project_.path("tmp")));
  EXPECT_FALSE(fs::exists(command));
}

}  // namespace
}  // namespace autotune::test
