
#include "jit/cuda/limits.hpp"
#include "tests/base/checks.hpp"

namespace autotune::jit {
namespace {

std::string violation(const char* arch, const Geometry& geometry, const Resources& resources = {}) {
  return block_violation(absent_device(arch), geometry, resources).value_or("fits");
}

TEST(Limits, RegistersAreRoundedUpByTheWarp) {
  EXPECT_EQ(violation("sm_90", {.block = {1024, 1, 1}}, {64}), "fits");
  EXPECT_EQ(violation("sm_90", {.block = {1024, 1, 1}}, {65}),
            "65 registers a thread take 2304 a warp, x 32 warps = 73728 registers, over the limit of 65536 a "
            "block");
}

TEST(Limits, AJetsonBlockHasHalfTheRegisters) {
  for (const char* arch : {"sm_53", "6.2"}) {
    EXPECT_EQ(violation(arch, {.block = {1024, 1, 1}}, {32}), "fits");
    EXPECT_HAS(violation(arch, {.block = {1024, 1, 1}}, {33}), "40960 registers, over the limit of 32768");
  }
}

TEST(Limits, WarpsAreRoundedToTwoOnSm60AndToFourElsewhere) {
  EXPECT_EQ(violation("sm_60", {.block = {320, 1, 1}}, {200}), "fits");
  EXPECT_HAS(violation("sm_61", {.block = {320, 1, 1}}, {200}), "x 12 warps = 76800");
}

TEST(Limits, StaticAndDynamicSharedMemoryShareOneLimit) {
  for (const auto& [arch, kib] :
       {std::pair{"53", 48}, {"70", 96}, {"75", 64}, {"80", 163}, {"86", 99}, {"90", 227}}) {
    EXPECT_EQ(violation(arch, {.shared_bytes = kib * 1024 - 16}, {.shared_bytes = 16}), "fits");
    EXPECT_HAS(violation(arch, {.shared_bytes = kib * 1024 - 16}, {.shared_bytes = 17}), "17 static + ");
  }
  EXPECT_HAS(violation("90", {.shared_bytes = INT64_MAX}, {.shared_bytes = 1}), "over the limit");
  EXPECT_HAS(violation("90", {.shared_bytes = -1}), "negative");
}

TEST(Limits, ImpossibleShapesAreNamed) {
  EXPECT_HAS(violation("90", {.block = {33, 32, 1}}), "33 x 32 x 1 = 1056 threads");
  EXPECT_HAS(violation("90", {.block = {1, 1, 65}}), "65 in z");
  EXPECT_HAS(violation("90", {.block = {0, 1, 1}}), "0 in x");
  EXPECT_HAS(violation("90", {.block = {129, 1, 1}}, {.max_threads = 128}), "__launch_bounds__ of 128");
  EXPECT_HAS(violation("89", {.cluster = {2, 1, 1}}), "need sm_90");
  EXPECT_HAS(violation("120", {.cluster = {4, 4, 1}}), "cluster of 16");
  EXPECT_HAS(violation("90", {.cluster = {4, 4, 2}}), "cluster of 32");
  const Device device = absent_device("90");
  EXPECT_FALSE(grid_violation(device, {.grid = kMaxGrid}));
  EXPECT_HAS(grid_violation(device, {.grid = {1, 65536, 1}}).value(), "65536 in y");
  EXPECT_HAS(grid_violation(device, {.grid = {3, 1, 1}, .cluster = {2, 1, 1}}).value(), "no multiple");
  EXPECT_REFUSED(absent_device("sm_17"), "17");
}

TEST(Limits, TheScarcestResourceSetsTheOccupancy) {
  const Device device = absent_device("sm_90");
  EXPECT_EQ(blocks_per_sm(device, {.block = {32, 1, 1}}, {16}), 32);
  EXPECT_EQ(blocks_per_sm(device, {.block = {256, 1, 1}}, {32}), 8);
  EXPECT_EQ(blocks_per_sm(absent_device("sm_107"), {.block = {32, 1, 1}}, {16}), 16);
  EXPECT_EQ(blocks_per_sm(absent_device("sm_107"), {.block = {256, 1, 1}}, {32}), 4);
  EXPECT_EQ(blocks_per_sm(device, {.block = {256, 1, 1}}, {33}), 6);
  EXPECT_EQ(blocks_per_sm(device, {.shared_bytes = 57 << 10}, {16}), 3);  // 4 without the reserved KiB.
}

}  // namespace
}  // namespace autotune::jit
