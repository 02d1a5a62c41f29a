// Sources and options as projects have them for nvcc, compiled by NVRTC alone.
#include <fmt/format.h>

#include "cache/store.hpp"
#include "tests/cli/one_kernel.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::test {
namespace {

class RealSources : public OneKernel {
 protected:
  /// Makes the cached binaries look as the release stored them.
  void forget_translation_version() const {
    cache::Store store({.cache = project_.path("cache.db")},
                       [](const std::string& text) { ADD_FAILURE() << text; });
    const tuner::Program program(tuner::load_spec(project_.path("k.toml")));
    const tuner::Binding binding(program.spec(), jit::absent_device("sm_90"), {});
    for (const cache::BinaryKey& key :
         store.binaries().keys(program.recipe(program.spec().steps[0], binding, {}).digest(), {})) {
      jit::Binary binary = jit::from_record(store.binaries().get(key, {})).value();
      binary.provenance = {};
      store.binaries().put(key, jit::to_record(binary));
    }
  }
};

TEST_F(RealSources, AnEditToAHeaderOfAnIncludeOptionIsNoticed) {
  write(kStoresSize, R"(options = ["-include", "size.h"])");
  for (const int size : {4, 8}) {
    project_.write("size.h", fmt::format("#define SIZE {}\n", size));
    EXPECT_EQ(variant().at("shared_bytes"), 4 * size);
  }
}

TEST_F(RealSources, AnErrorIsNotKeptOnceTheHeadersAreThere) {
  const char* twelve = std::getenv("AUTOTUNE_TEST_NVRTC12");
  if (twelve == nullptr || *twelve == '\0') GTEST_SKIP() << "AUTOTUNE_TEST_NVRTC12 names no libnvrtc.so.12";
  project_.variables["AUTOTUNE_NVRTC"] = twelve;
  project_.variables["CUDA_HOME"] = project_.path("cuda");
  write("__global__ void k(float* y) { *y = std::numeric_limits<float>::max(); }");
  if (compile().status == 0) GTEST_SKIP() << "this machine has the headers of CUDA 12";
  fs::create_directories(project_.path("cuda/include/cuda/std"));
  project_.write("cuda/include/cuda.h", "#define CUDA_VERSION 12090\n");
  EXPECT_TRUE(
      mentions(project_.run("doctor").out, {"incomplete", "nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12"}));
  project_.write("cuda/include/cuda/std/limits",
                 "namespace cuda::std { template <class> struct numeric_limits { __device__ static float "
                 "max() { return 1; } }; }");
  EXPECT_TRUE(ends_with(compile(), 0, {}));
}

TEST_F(RealSources, WhatOnlyHostCodeNeedsIsLeftOut) {
  for (const char* host : {"void must(cudaError_t status, int line) { if (status) exit(line); }\n#define "
                           "must(call) must(call, __LINE__)",
                           "typedef struct { FILE* file; std::string name; } Log;\nstruct Used { float y; "
                           "};\nint main() { Log log; }",
                           "#include <cublas_v2.h>\nstatic cublasHandle_t "
                           "handle;\nstatic_assert(sizeof(half2) + sizeof(cuComplex) == 12);",
                           "#ifdef USE_HIP\n#include \"hip/hip_runtime.h\"\n#endif\nvoid run() {}",
                           "namespace text { struct Iterator { std::string at; };\n"
                           "template <class A> constexpr auto operator+(A a, A) -> "
                           "decltype(std::addressof(a)) { return {}; } }\nvoid run() {}",
                           "template <class A> __global__ void other(A* a) { *a = undeclared(*a); }\n"
                           "template __global__ void other<int>(int*);\nvoid run() {}"}) {
    write(fmt::format("{}\n__global__ void k(float* y) {{ struct Own {{ float y; }} own{{2}}; *y = own.y; }}",
                      host));
    EXPECT_TRUE(ends_with(compile(), 0, {})) << host;
  }
  write(
      "__global__ void k(float* y) { cudaGridDependencySynchronize(); *y = 1; "
      "cudaTriggerProgrammaticLaunchCompletion(); }");
  EXPECT_TRUE(ends_with(compile(), 0, {}));
}

TEST_F(RealSources, APyTorchExtensionCompilesInEachTypeWithOrWithoutItsHeaders) {
  const std::string source = R"(
    #include <torch/extension.h>
    #include <c10/cuda/CUDAGuard.h>
    #if defined(USE_ROCM) || CUDA_VERSION < 12000
    #error not this branch
    #endif
    template <class scalar_t> C10_HOST_DEVICE scalar_t twice(scalar_t a) { return a * 2; }
    template <class scalar_t> __global__ void k(scalar_t* y) {
      static_assert(sizeof(*y * *y) == 2 && sizeof(*y * 1.f) == 4 && sizeof(at::acc_type<scalar_t, true>) == 4);
      static_assert(std::numeric_limits<scalar_t>::lowest().x > 0xF000);
      *y += twice(__ldg(y + 1));
    }
    void run(torch::Tensor y) { k<at::Half><<<1, 1>>>(y.data_ptr<at::Half>()); }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &run); })";
  fs::create_directories(project_.path("include/torch"));
  project_.write("include/torch/extension.h", "#error this is full of host code\n");
  write(source, R"(options = ["-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__"])",
        "k<at::Half>", "half");
  EXPECT_TRUE(ends_with(compile(), 0, {}));
  write(source, R"(options = ["-Iinclude"])", "k<c10::BFloat16>", "bfloat16");
  EXPECT_TRUE(ends_with(compile(), 0, {}));
  write(source, "", "k<c10::BFloat16>", "half");
  EXPECT_TRUE(ends_with(compile(), 2, {"the types differ"}));
  write("template <class T> __global__ void k(T* y) { y[0] = y[1]; }", "", "k<half>", "half");
  EXPECT_TRUE(ends_with(compile(), 0, {}));
}

TEST_F(RealSources, AFunctionThatALibraryOnlyDeclaresForDecltypeStays) {
  project_.write("traits.hpp", R"(
    #define LIB_HOST_DEVICE __forceinline__ __host__ __device__
    namespace lib { namespace detail {
    template <class T> auto has_rank(T*) -> decltype(T::rank);
    auto has_rank(...) -> char;
    } template <class T> LIB_HOST_DEVICE constexpr int kind() { return sizeof(detail::has_rank((T*)0)); } })");
  write("#include \"traits.hpp\"\nstatic_assert(lib::kind<int>() == 1);\n__global__ void k(float*) {}");
  EXPECT_TRUE(ends_with(compile(), 0, {}));
}

TEST_F(RealSources, NvccsUsualOptionsAreTaken) {
  write(
      kStoresSize,
      R"(options = ["-O3 --use_fast_math", "-Xcompiler", "-fPIC,-DSIZE=3", "--expt-relaxed-constexpr", "-m64",
    "-gencode", "arch=compute_80,code=sm_80", "-arch=sm_70", "-Xptxas -v", "-maxrregcount", "40", "-lcublas", "-rdc=true"])");
  EXPECT_EQ(variant().at("shared_bytes"), 12);
  write("#include <stdint.h>\n__global__ void k(float* y) { uint32_t i = threadIdx.x; y[i] = INT32_MAX; }",
        R"(options = ["-std=c++11"])");
  EXPECT_TRUE(ends_with(compile(), 0, {}));
  write(kStoresSize, R"(options = ["-dlto"])");
  EXPECT_TRUE(ends_with(compile(), 2, {"-dlto", "cannot be loaded"}));
  write(kStoresSize, R"(options = ["-Xcompiler=-fshort-enums"])");
  EXPECT_TRUE(ends_with(compile(), 2, {"-fshort-enums", "layout"}));
  write("__device__ float elsewhere();\n__global__ void k(float* y) { *y = elsewhere(); }",
        R"(options = ["-rdc=true"])");
  EXPECT_TRUE(ends_with(compile(), 1, {"defined in another file"}));
}

TEST_F(RealSources, VersionsAreThoseOfTheInstalledCompiler) {
  project_.write_script("gcc", "echo '#define __GNUC__ 99'");
  project_.variables["NVCC_CCBIN"] = project_.path("gcc");
  write(std::string("#define SIZE __GNUC__\n") + kStoresSize);
  EXPECT_EQ(variant().at("shared_bytes"), 4 * 99);
  project_.variables["NVCC_CCBIN"] = project_.path("absent");
  write(std::string("#define SIZE (__GNUC__ > 3 && __GNUC__ < 99 ? 2 : 3)\n") + kStoresSize);
  EXPECT_EQ(variant().at("shared_bytes"), 4 * 2);
}

TEST_F(RealSources, WhatOnlyTheHostsCompilerKnowsIsRefusedUntilTheSpecSaysIt) {
  const auto asking = [](const std::string& condition) {
    return "#if " + condition + "\n#define SIZE 2\n#else\n#define SIZE 3\n#endif\n" + kStoresSize;
  };
  write(asking("__has_builtin(__builtin_assume)"));
  EXPECT_TRUE(ends_with(compile(), 1, {"k.cu(1)", "__has_builtin", "otherwise than nvcc"}));
  write("#define HAS(x) __has_builtin(x)\n" + asking("HAS(__builtin_assume)"));
  EXPECT_TRUE(ends_with(compile(), 1, {"otherwise than nvcc"}));
  write(asking("!defined(__CUDACC_RTC__) && __has_builtin(__builtin_assume)"));
  EXPECT_EQ(variant().at("shared_bytes"), 4 * 3);

  write(asking("defined(__AVX2__)"), "options = ['-Xcompiler=-O2,-march=native']");
  EXPECT_TRUE(ends_with(compile(), 2, {"__AVX2__", "-march=native"}));
  write(asking("defined(__AVX2__)"), "options = ['-Xcompiler=-march=native', '-D__AVX2__']");
  EXPECT_EQ(variant().at("shared_bytes"), 4 * 2);
}

TEST_F(RealSources, AnInstructionOfOneArchitectureNeedsItsTarget) {
  const std::string source = R"(__global__ void k(float*) { asm volatile("wgmma.fence.sync.aligned;"); })";
  write(source);
  EXPECT_TRUE(ends_with(compile(), 1, {"target = \"specific\""}));
  write(source, R"(options = ["-gencode=arch=compute_90a,code=sm_90a"])");
  EXPECT_EQ(variant().at("arch"), "sm_90a");
}

TEST_F(RealSources, AKernelsOwnBlockAndClusterBoundAreLimits) {
  const auto status = [&](const std::string& launch) {
    project_.write("k.toml", "kernel = 'k'\nargs = []\n[launch]\n" + launch);
    return compile(" --json").json().at("variants").at(0).at("status");
  };
  project_.write("k.cu", "__global__ void __launch_bounds__(128, 1, 2) k() {}");
  EXPECT_EQ(status("block = 128\ngrid = 8\ncluster = 2"), "ok");
  EXPECT_EQ(status("block = 128\ngrid = 8\ncluster = 4"), "over_limit");
  project_.write("k.cu", "__global__ void __block_size__((128, 1, 1), (2, 1, 1)) k() {}");
  if (status("block = 128\ngrid = 2") == "compile_error") GTEST_SKIP() << "this NVRTC has no __block_size__";
  EXPECT_EQ(status("block = 128\ngrid = 3"), "ok");
  EXPECT_EQ(status("block = 256\ngrid = 2"), "over_limit");
}

TEST_F(RealSources, ABinaryOfTheFirstTranslationIsMadeAgainWhereItsMeaningMayDiffer) {
  for (const auto& [source, compiled] : {std::pair("__global__ void k(float* y) { *y = 1; }", 0),
                                         {"__global__ void k(float* y) { *y = sizeof(int_fast16_t); }", 1}}) {
    write(source);
    ASSERT_EQ(compile().status, 0);
    forget_translation_version();
    EXPECT_EQ(compile(" --json").json().at("compiled"), compiled) << source;
  }
}

}  // namespace
}  // namespace autotune::test
