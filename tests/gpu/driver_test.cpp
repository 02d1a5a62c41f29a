// Memory, modules, events, contexts and faults.
#include <thread>

#include "tests/gpu/contract.hpp"

namespace autotune::test {
namespace {

using Floats = std::vector<float>;

class DriverApi : public Contract {
 protected:
  [[nodiscard]] std::string oldest_ptx() const {
    return fmt::format("compute_{}", compiler_->toolkit().architectures.front());
  }

  /// Exits with 0 if a fault is reported, and then repeated by unrelated calls.
  [[noreturn]] void fault_and_go_on() const {
    const Loaded kernel = load(
        kScriptedSource, {.prelude = fmt::format("#define FAULT {}\n", +kIllegalAddress), .kernel = "axpy"});
    CUdeviceptr address = 0;
    CUmodule another = nullptr;
    for (const CUresult result : {launch_axpy(kernel.function, {}), driver_->stream_synchronize(nullptr),
                                  driver_->allocate(&address, 1 << 20),
                                  driver_->module_load(&another, kernel.binary.image.c_str())}) {
      fmt::print(stderr, "{}\n", driver_->describe(result));
      if (result != CUDA_ERROR_ILLEGAL_ADDRESS) _exit(1);
    }
    _exit(0);
  }
};

TEST_P(DriverApi, CopiesAndSetsMemory) {
  const jit::DeviceMemory from(*driver_, 16), to(*driver_, 16);
  EXPECT_EQ(from.address() % 256, 0U);
  upload(from.address(), {1, 2, 3, 4});
  check(driver_->set_bytes(to.address(), 0, 16, nullptr));
  check(driver_->copy(to.address() + 4, from.address() + 8, 8, nullptr));
  EXPECT_EQ(download(to.span()), (Floats{0, 3, 4, 0}));
}

TEST_P(DriverApi, ARefusedAllocationLeavesTheContextWorking) {
  CUdeviceptr address = 0;
  EXPECT_EQ(driver_->allocate(&address, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(driver_->allocate(&address, 2 * device_.memory_bytes), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_NO_THROW(jit::DeviceMemory(*driver_, 16));
}

TEST_P(DriverApi, TheDeviceSeesMappedHostMemory) {
  void* host = nullptr;
  CUdeviceptr mapped = 0;
  check(driver_->host_allocate(&host, sizeof(float), CU_MEMHOSTALLOC_DEVICEMAP));
  check(driver_->host_device_pointer(&mapped, host, 0));
  *static_cast<float*>(host) = 21;
  const jit::DeviceMemory y(*driver_, sizeof(float));
  const Loaded kernel = load(kScriptedSource, {.prelude = "#define ADDS 0\n", .kernel = "axpy"});
  check(launch_axpy(kernel.function, {}, 1, mapped, y.address()));
  EXPECT_EQ(download(y.span()), Floats{42});
}

TEST_P(DriverApi, RunsACubinAndPtx) {
  for (const std::string& target : {std::string(), oldest_ptx()}) {
    const Loaded kernel = load(kScriptedSource, {.kernel = "axpy"}, target);
    const jit::DeviceMemory x(*driver_, 12), y(*driver_, 12);
    upload(x.address(), {1, 2, 3});
    upload(y.address(), {10, 20, 30});
    check(launch_axpy(kernel.function, {.block = {32, 1, 1}}, 3, x.address(), y.address()));
    EXPECT_EQ(download(y.span()), (Floats{12, 24, 36})) << target;
    EXPECT_GT(kernel.function.resources().registers, 0) << target;
  }
}

TEST_P(DriverApi, RefusesForeignBinaries) {
  CUmodule loaded = nullptr;
  const jit::Binary other =
      compile(kScriptedSource, {.kernel = "axpy"}, device_.cc / 10 == 8 ? "sm_90" : "sm_80");
  EXPECT_EQ(driver_->module_load(&loaded, other.image.c_str()), CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_NE(driver_->module_load(&loaded, std::string(256, 'x').c_str()), CUDA_SUCCESS);
}

TEST_P(DriverApi, FindsSymbolsByTheirLoweredNames) {
  constexpr const char* kSource = R"(
    namespace filter { __constant__ float taps[3] = {1, 2, 3}; }
    __global__ void apply(float* y) { y[threadIdx.x] = filter::taps[threadIdx.x]; })";
  for (const std::string& target : {std::string(), oldest_ptx()}) {
    const Loaded kernel = load(kSource, {.kernel = "apply", .symbols = {"filter::taps"}}, target);
    const jit::DeviceSpan taps = kernel.module.variable(kernel.binary.symbols.at(0));
    EXPECT_EQ(download(taps), (Floats{1, 2, 3}));
    upload(taps.address, {4, 5});
    EXPECT_EQ(download(taps), (Floats{4, 5, 3}));
    EXPECT_THROW(static_cast<void>(kernel.module.variable("taps")), jit::DriverError);
    EXPECT_THROW(static_cast<void>(kernel.module.function("apply")), jit::DriverError);
  }
}

TEST_P(DriverApi, LaysOutParametersAsTheCompilerReports) {
  const auto parameter =
      entry_point<CUresult(CUfunction, std::size_t, std::size_t*, std::size_t*)>("cuFuncGetParamInfo");
  if (parameter == nullptr) GTEST_SKIP() << "cuFuncGetParamInfo needs CUDA 12.4";
  for (const std::string& target : {std::string(), oldest_ptx()}) {
    const Loaded kernel = load("struct S { char c; double d; }; __global__ void k(char, S, short, float*) {}",
                               {.kernel = "k"}, target);
    std::vector<std::size_t> offsets(4);
    ASSERT_EQ(kernel.binary.parameters.size(), offsets.size());
    for (std::size_t i = 0, bytes = 0; i < offsets.size(); ++i) {
      check(parameter(kernel.function.handle(), i, &offsets[i], &bytes));
      EXPECT_EQ(static_cast<std::int64_t>(bytes), kernel.binary.parameters[i].bytes);
    }
    EXPECT_EQ(offsets, (std::vector<std::size_t>{0, 8, 24, 32}));
  }
}

TEST_P(DriverApi, EventsEncloseAKernelThatWaits) {
  const Loaded kernel = load(kScriptedSource, {.prelude = "#define MICROS 2000\n", .kernel = "axpy"});
  CUevent start = nullptr, end = nullptr;
  float milliseconds = 0;
  check(driver_->event_create(&start, 0));
  check(driver_->event_create(&end, 0));
  check(driver_->event_record(start, nullptr));
  EXPECT_EQ(driver_->event_elapsed(&milliseconds, start, end), CUDA_ERROR_INVALID_HANDLE);
  check(launch_axpy(kernel.function, {}));
  check(driver_->event_record(end, nullptr));
  check(driver_->stream_synchronize(nullptr));
  check(driver_->event_elapsed(&milliseconds, start, end));
  EXPECT_GT(milliseconds, 1.9);  // No GPU can end a wait sooner.
  check(driver_->event_destroy(start));
  check(driver_->event_destroy(end));
}

TEST_P(DriverApi, AContextIsCurrentToOneThread) {
  CUdeviceptr address = 0;
  std::thread([&] { EXPECT_EQ(driver_->allocate(&address, 16), CUDA_ERROR_INVALID_CONTEXT); }).join();
}

TEST_P(DriverApi, AFaultPoisonsItsProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // With exec: CUDA does not survive a bare fork.
  EXPECT_EXIT(fault_and_go_on(), testing::ExitedWithCode(0), "CUDA_ERROR_ILLEGAL_ADDRESS");
  EXPECT_NO_THROW(jit::DeviceMemory(*driver_, 16));
}

AUTOTUNE_ON_EACH_DRIVER(DriverApi);

}  // namespace
}  // namespace autotune::test
