#include "tests/jit/compilers.hpp"

namespace autotune::jit {
namespace {

INSTANTIATE_TEST_SUITE_P(Each, Compilers, testing::Values("Found", "Twelve"),
                         [](const auto& each) { return each.param; });

TEST_P(Compilers, ReportsTheResourcesOfTheWantedKernel) {
  recipe_ = {.prelude = "#define N 100\n", .kernel = "ns::k<float, N>", .symbols = {"ns::table"}};
  const Binary binary = compile(R"(
    __global__ void other(int* x) { __shared__ int s[999]; s[*x] = 1; __syncthreads(); *x = s[0]; }
    namespace ns {
    __constant__ float table[4];
    template <class T, int M> __global__ void __launch_bounds__(128) k(T* x) {
      __shared__ T s[M]; s[threadIdx.x] = table[1]; __syncthreads(); *x = s[7];
    }})");
  ASSERT_TRUE(binary.ok()) << binary.log;
  EXPECT_TRUE(binary.image.starts_with("\177ELF"));
  EXPECT_GT(binary.resources.registers, 0);
  EXPECT_EQ(binary.resources.shared_bytes, 400);
  EXPECT_EQ(binary.resources.max_threads, 128);
  EXPECT_EQ(binary.symbols, std::vector<std::string>{"_ZN2ns5tableE"});
  EXPECT_EQ(binary.log, "");
  Binary restored = from_record(to_record(binary)).value();
  EXPECT_NEAR(restored.compile_ms, binary.compile_ms, 1e-6);
  restored.compile_ms = binary.compile_ms;  // Reading JSON may change a float's last digit.
  EXPECT_EQ(to_record(restored).report, to_record(binary).report);
  EXPECT_TRUE(restored.image == binary.image);
}

TEST_P(Compilers, ReportsTheSignatureEvenOfAnExternCKernel) {
  const Binary binary = compile(R"(template <class A, class B> struct P { A a; B b; };
    extern "C" __global__ void k(const float* __restrict__ x, long long n, P<int, double> p, bool b) {})");
  std::string signature;
  for (const KernelParameter& each : binary.parameters)
    signature += fmt::format("{}:{};", each.type, each.bytes);
  EXPECT_EQ(signature, "float const*:8;long long:8;P<int, double>:16;bool:1;") << binary.log;
}

TEST_P(Compilers, TheLogHasTheUsersFileNamesAndLines) {
  recipe_.prelude = "#define A 1\n#define B 2\n";
  folder_.write("sub/a.h", "\n__device__ int a = oops;");
  const Binary binary = compile("#include \"sub/a.h\"\n\n__global__ void k() { slip(); }");
  EXPECT_EQ(binary.outcome, Binary::Outcome::error);
  EXPECT_HAS(binary.log, "sub/a.h(2): error");
  EXPECT_HAS(binary.log, "mine.cu(3): error");
  EXPECT_FALSE(has(binary.log, "/dev/null"));
}

TEST_P(Compilers, HonoursPragmaOnceAndComputedIncludes) {
  folder_.write("a.h", "#pragma once\nstruct A {};");
  folder_.write("b.h", "struct B {};");
  const Binary binary = compile(
      "#include \"a.h\"\n#include \"./a.h\"\n#define H \"b.h\"\n#include H\n__global__ void k(A, B) {}");
  EXPECT_TRUE(binary.ok()) << binary.log;
}

TEST_P(Compilers, TooMuchStaticSharedMemoryIsALimitAndNoMistake) {
  const Binary binary = compile(
      "__global__ void k(int* x) { __shared__ int s[12289]; s[*x] = 1; __syncthreads(); *x = s[0]; }");
  EXPECT_EQ(binary.outcome, Binary::Outcome::over_limit);
  EXPECT_EQ(binary.log, "49156 bytes of static shared memory are over the limit of 49152 a block");
}

TEST_P(Compilers, MakesPtxForAVirtualTarget) {
  const Binary binary = compile("__global__ void k() {}", "compute_80");
  EXPECT_HAS(binary.image, ".target sm_80");
  EXPECT_EQ(binary.resources.registers, 0);
  EXPECT_TRUE(binary.parameters.empty());
}

TEST_P(Compilers, FindsTheToolkitsHeaders) {
  if (compiler_->toolkit().include_folders.empty()) GTEST_SKIP() << "no CUDA headers match this NVRTC";
  const Binary binary =
      compile("#include <cuda_fp16.h>\n__global__ void k(half* x) { *x = __float2half(1); }");
  ASSERT_TRUE(binary.ok()) << binary.log;
  EXPECT_EQ(binary.parameters.at(0).type, "__half*");
}

TEST_P(Compilers, AnUnknownOptionIsBadInput) {
  recipe_.options = {"--no-such-option"};
  EXPECT_REFUSED(compile("__global__ void k() {}"), "--no-such-option");
}

TEST_P(Compilers, CompilesForAJetsonNanoOrSaysWhichVersionDoes) {
  const auto target = [&] { return choose_target(compiler_->toolkit(), absent_device("sm_53")); };
  if (compiler_->toolkit().version < 13000)
    EXPECT_GT(compile("__global__ void k(int* x) { ++*x; }", target()).resources.registers, 0);
  else
    EXPECT_HAS(error_of(target, Error::Kind::environment), "NVRTC 12.9");
}

TEST(NvrtcLibrary, ANamedOneThatDoesNotLoadIsNotReplaced) {
  const Scratch folder;
  EXPECT_HAS(error_of([&] { Compiler({.nvrtc = folder / "absent.so"}, {}); }, Error::Kind::environment),
             "AUTOTUNE_NVRTC names one that does not load");
}

TEST(Binaries, AStoredShortageOfMemoryIsAMiss) {
  const auto stored = [](const char* log) {
    return from_record(to_record({.outcome = Binary::Outcome::error, .log = log}));
  };
  EXPECT_TRUE(stored("a.cu(3): error: identifier \"x\" is undefined"));
  EXPECT_FALSE(stored("a.cu(3): catastrophic error: out of memory"));
}

}  // namespace
}  // namespace autotune::jit
