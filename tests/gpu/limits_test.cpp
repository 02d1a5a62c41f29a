// jit/cuda/limits.hpp predicts what the driver does.
#include "jit/cuda/tensor_map.hpp"
#include "tests/gpu/contract.hpp"

namespace autotune::test {
namespace {

// It has no script, and touches no memory when `y` is null.
constexpr const char* kTileSource = R"cuda(
extern "C" __global__ void BOUNDS tile(float* y) {
  __shared__ float fixed[FLOATS];
  if (y == nullptr) return;
  fixed[threadIdx.x % FLOATS] = y[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = fixed[(int)y[0]];
})cuda";

class Limits : public Contract {
 protected:
  [[nodiscard]] Loaded tile(int floats, const std::string& bounds = "") const {
    return load(
        kTileSource,
        {.prelude = fmt::format("#define FLOATS {}\n#define BOUNDS {}\n", floats, bounds), .kernel = "tile"});
  }

  [[nodiscard]] Loaded hungry() const {
    return load(kScriptedSource, {.prelude = "#define HUNGRY 1\n", .kernel = "axpy"});
  }

  /// Returns the driver's answer, having checked it against the product's verdict.
  CUresult attempt(const Loaded& kernel, const jit::Geometry& geometry) const {
    CUdeviceptr null = 0;
    const CUresult result = kernel.binary.entry == "axpy" ? launch_axpy(kernel.function, geometry)
                                                          : launch(kernel.function, geometry, {&null});
    auto verdict = jit::block_violation(device_, geometry, kernel.binary.resources);
    if (!verdict) verdict = jit::grid_violation(device_, geometry, kernel.binary.resources);
    // The worker takes these, and no others, for a refusal.
    const bool refused = result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
                         result == CUDA_ERROR_INVALID_CLUSTER_SIZE ||
                         result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    EXPECT_TRUE(verdict ? refused : result == CUDA_SUCCESS)
        << fmt::format("grid {}, block {}, shared {}: {}, but {}", fmt::join(geometry.grid, "x"),
                       fmt::join(geometry.block, "x"), geometry.shared_bytes, driver_->describe(result),
                       verdict.value_or("it should fit"));
    return result;
  }
};

TEST_P(Limits, BlocksAndGridsEndWhereTheDriverRefuses) {
  const Loaded kernel = tile(16);
  for (const jit::Extent& block : {jit::Extent{1024, 1, 1}, {1, 1024, 1}, {4, 4, 64}, {32, 32, 1}})
    EXPECT_EQ(attempt(kernel, {.block = block}), CUDA_SUCCESS);
  for (const jit::Extent& block : {jit::Extent{1025, 1, 1}, {0, 1, 1}, {1, 1, 65}, {32, 33, 1}})
    EXPECT_EQ(attempt(kernel, {.block = block}), CUDA_ERROR_INVALID_VALUE);
  for (const jit::Extent& grid : {jit::Extent{65536, 1, 1}, {1, 65535, 1}, {1, 1, 65535}})
    EXPECT_EQ(attempt(kernel, {.grid = grid}), CUDA_SUCCESS);
  for (const jit::Extent& grid : {jit::Extent{0, 1, 1}, {1LL << 31, 1, 1}, {1, 65536, 1}, {1, 1, 65536}})
    EXPECT_EQ(attempt(kernel, {.grid = grid}), CUDA_ERROR_INVALID_VALUE);
}

TEST_P(Limits, TensorMapsEndWhereTheDriverRefuses) {
  if (device_.cc < 90) GTEST_SKIP() << "this GPU has no tensor maps";
  const jit::DeviceMemory memory(*driver_, 1 << 20);
  const jit::TensorMapFormat format{jit::TensorMapFormat::Element::float32, 4, 2};
  const auto expect = [&](bool valid, const jit::TensorMapLayout& layout) {
    SCOPED_TRACE(fmt::format("box {}, strides {}, swizzle {}, alignment {}", fmt::join(layout.box, "x"),
                             fmt::join(layout.strides, " "), layout.swizzle, layout.alignment));
    EXPECT_EQ(format.violation(device_, layout).has_value(), !valid);
    CUtensorMap map;
    bool accepted = true;
    try {
      format.encode(*driver_, layout, memory.address() + layout.alignment, &map);
    } catch (const Error&) {
      accepted = false;
    }
    EXPECT_EQ(accepted, valid);
  };
  const auto layout = [](std::int64_t stride, std::int64_t columns, std::int64_t rows,
                         std::int64_t swizzle = 0, std::int64_t alignment = 16) {
    return jit::TensorMapLayout{{50, 7}, {1, stride}, {columns, rows}, 0, swizzle, 0, alignment};
  };
  for (const auto& good : {layout(52, 4, 256), layout(52, 256, 1), layout(52, 32, 8, 128),
                           layout(52, 8, 8, 32), layout(52, 4, 8, 64)})
    expect(true, good);
  for (const auto& bad : {layout(50, 4, 8), layout(52, 4, 257), layout(52, 4, 0), layout(52, 6, 8),
                          layout(52, 36, 8, 128), layout(52, 4, 8, 0, 8)})
    expect(false, bad);
}

TEST_P(Limits, RegistersBoundTheBlock) {
  const Loaded kernel = hungry();
  ASSERT_GT(kernel.binary.resources.registers, 64);
  const int most = kernel.function.resources().max_threads;
  ASSERT_LT(most, 1024);
  for (int threads = 32; threads <= 1024; threads += 32) attempt(kernel, {.block = {threads, 1, 1}});
  EXPECT_EQ(attempt(kernel, {.block = {most, 1, 1}}), CUDA_SUCCESS);
  EXPECT_NE(attempt(kernel, {.block = {most + 1, 1, 1}}), CUDA_SUCCESS);
}

TEST_P(Limits, LaunchBoundsBoundTheBlock) {
  const Loaded kernel = tile(16, "__launch_bounds__(96)");
  EXPECT_EQ(attempt(kernel, {.block = {96, 1, 1}}), CUDA_SUCCESS);
  EXPECT_NE(attempt(kernel, {.block = {97, 1, 1}}), CUDA_SUCCESS);
}

TEST_P(Limits, SharedMemoryLaunchesUpToTheOptInLimit) {
  for (const std::int64_t fixed : {std::int64_t{64}, std::int64_t{4096}, jit::kDefaultSharedBytes}) {
    const Loaded kernel = tile(static_cast<int>(fixed / 4));
    const std::int64_t plain = jit::kDefaultSharedBytes - fixed, most = device_.shared_per_block - fixed;
    for (const std::int64_t dynamic : {plain, std::min(plain + 1, most), most})
      EXPECT_EQ(attempt(kernel, {.shared_bytes = dynamic}), CUDA_SUCCESS);
    EXPECT_EQ(attempt(kernel, {.shared_bytes = most + 1}), CUDA_ERROR_INVALID_VALUE);
  }
}

TEST_P(Limits, SharedMemoryPast48KibNeedsTheOptIn) {
  const Loaded kernel = tile(16);
  CUdeviceptr null = 0;
  void* argument = &null;
  EXPECT_NO_THROW(
      kernel.function.launch({.shared_bytes = jit::kDefaultSharedBytes - 64}, nullptr, &argument));
  EXPECT_THROW(kernel.function.launch({.shared_bytes = jit::kDefaultSharedBytes - 63}, nullptr, &argument),
               jit::DriverError);
  check(driver_->stream_synchronize(nullptr));
}

TEST_P(Limits, ClustersMustBeSmallAndDivideTheGrid) {
  if (device_.cc < 90) GTEST_SKIP() << "this GPU has no clusters";
  const Loaded kernel = tile(16);
  EXPECT_EQ(attempt(kernel, {.grid = {16, 1, 1}, .cluster = {8, 1, 1}}), CUDA_SUCCESS);
  for (const jit::Extent& cluster : {jit::Extent{16, 1, 1}, {4, 4, 1}, {1, 1, 16}, {3, 1, 1}, {9, 1, 1}})
    attempt(kernel, {.grid = cluster, .block = {256, 1, 1}, .cluster = cluster});
  EXPECT_NE(attempt(kernel, {.grid = {17, 1, 1}, .cluster = {17, 1, 1}}), CUDA_SUCCESS);
  EXPECT_NE(attempt(kernel, {.grid = {3, 1, 1}, .cluster = {2, 1, 1}}), CUDA_SUCCESS);
}

TEST_P(Limits, AKernelsOwnClusterBindsItsLaunch) {
  if (device_.cc < 90) GTEST_SKIP() << "this GPU has no clusters";
  const Loaded kernel = tile(16, "__cluster_dims__(2, 2, 1)");
  EXPECT_EQ(kernel.binary.resources.cluster, (std::array{2, 2, 1}));
  EXPECT_EQ(kernel.function.resources().cluster, kernel.binary.resources.cluster);
  EXPECT_EQ(jit::from_record(jit::to_record(kernel.binary))->resources.cluster, (std::array{2, 2, 1}));
  EXPECT_EQ(attempt(kernel, {.grid = {4, 2, 1}}), CUDA_SUCCESS);
  EXPECT_EQ(attempt(kernel, {.grid = {4, 2, 1}, .cluster = {2, 2, 1}}), CUDA_SUCCESS);
  EXPECT_NE(attempt(kernel, {.grid = {4, 3, 1}}), CUDA_SUCCESS);
  EXPECT_NE(attempt(kernel, {.grid = {4, 2, 1}, .cluster = {4, 1, 1}}), CUDA_SUCCESS);
  attempt(tile(16, "__cluster_dims__(16)"), {.grid = {32, 1, 1}});
}

TEST_P(Limits, ACooperativeGridMustBeResident) {
  for (const auto& [threads, shared] : {std::pair{32, 0}, {416, 0}, {128, 20000}}) {
    const Loaded kernel = tile(16);
    jit::Geometry geometry{.block = {threads, 1, 1}, .shared_bytes = shared, .cooperative = true};
    geometry.grid = {device_.sm_count, jit::blocks_per_sm(device_, geometry, kernel.binary.resources), 1};
    EXPECT_EQ(attempt(kernel, geometry), CUDA_SUCCESS);
    geometry.grid = {geometry.grid[0] * geometry.grid[1] + 1, 1, 1};
    EXPECT_EQ(attempt(kernel, geometry), CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  }
}

TEST_P(Limits, ASpecificTargetHasStaticSharedMemoryPast48Kib) {
  if (device_.cc != 90) GTEST_SKIP() << "this GPU is no sm_90";
  const jit::Recipe recipe{.prelude = "#define FLOATS 16384\n#define BOUNDS\n", .kernel = "tile"};
  EXPECT_THROW(static_cast<void>(compile(kTileSource, recipe)), std::runtime_error);
  const Loaded kernel = load(kTileSource, recipe, "sm_90a");
  const std::int64_t most = device_.shared_per_block - 65536;
  for (const std::int64_t dynamic : {std::int64_t{0}, std::int64_t{1}, most})
    EXPECT_EQ(attempt(kernel, {.shared_bytes = dynamic}), CUDA_SUCCESS);
  EXPECT_NE(attempt(kernel, {.shared_bytes = most + 1}), CUDA_SUCCESS);
}

TEST_P(Limits, TheCompilerReportsWhatTheDriverSees) {
  for (const Loaded& kernel : {tile(1000), tile(25, "__launch_bounds__(256)"), hungry()}) {
    EXPECT_EQ(kernel.binary.resources.registers, kernel.function.resources().registers);
    EXPECT_EQ(kernel.binary.resources.shared_bytes, kernel.function.resources().shared_bytes);
  }
}

TEST_P(Limits, OccupancyIsTheDrivers) {
  const auto occupancy = entry_point<CUresult(int*, CUfunction, int, std::size_t)>(
      "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  ASSERT_NE(occupancy, nullptr);
  for (const Loaded& kernel : {tile(16), tile(3000), hungry()})
    for (const std::int64_t shared : {0, 1, 6200, 7000, 20000, 50000})
      for (const int threads : {1, 32, 33, 96, 160, 256, 416, 768, 1024}) {
        const jit::Geometry geometry{.block = {threads, 1, 1}, .shared_bytes = shared};
        if (jit::block_violation(device_, geometry, kernel.binary.resources)) continue;
        kernel.function.allow_shared(shared);
        int blocks = 0;
        check(occupancy(&blocks, kernel.function.handle(), threads, shared));
        EXPECT_EQ(jit::blocks_per_sm(device_, geometry, kernel.binary.resources), blocks)
            << kernel.binary.entry << ", " << threads << " threads, " << shared << " dynamic bytes";
      }
}

TEST_P(Limits, TheTableMatchesTheDevice) {
  const jit::Device listed = jit::absent_device(std::to_string(device_.cc));
  const auto limits = [](const jit::Device& of) {
    return std::vector{of.registers_per_block, of.registers_per_sm, of.threads_per_sm, of.blocks_per_sm,
                       of.shared_per_block,    of.shared_per_sm,    of.shared_reserved};
  };
  EXPECT_EQ(limits(listed), limits(device_));
}

AUTOTUNE_ON_EACH_DRIVER(Limits);

}  // namespace
}  // namespace autotune::test
