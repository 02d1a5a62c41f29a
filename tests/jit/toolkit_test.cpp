
#include "jit/cuda/toolkit.hpp"
#include "tests/base/checks.hpp"

namespace autotune::jit {
namespace {

std::string target_for(int cc, int driver_cuda) {
  return choose_target({"/cuda/libnvrtc.so.13", 13010, {75, 80, 90, 121}},
                       {.driver_cuda = driver_cuda, .cc = cc});
}

std::string why_no_target(int cc, int driver_cuda) {
  return error_of([&] { target_for(cc, driver_cuda); }, Error::Kind::environment);
}

TEST(Target, IsACubinForAKnownGpuAndPtxForAnother) {
  EXPECT_EQ(target_for(90, 13000), "sm_90");
  EXPECT_EQ(target_for(75, 0), "sm_75");
  EXPECT_EQ(target_for(130, 13010), "compute_121");
  EXPECT_EQ(target_for(88, 14000), "compute_80");
}

TEST(Target, AMismatchNamesAVersionThatWouldWork) {
  EXPECT_HAS(why_no_target(90, 12040), "the driver is too old");
  EXPECT_HAS(why_no_target(90, 12040), "NVRTC 13.1 (/cuda/libnvrtc.so.13)");
  EXPECT_HAS(why_no_target(53, 13000), "Install NVRTC 12.9");
  EXPECT_HAS(why_no_target(35, 0), "NVRTC 11.8");
  EXPECT_HAS(why_no_target(130, 13000), "Upgrade the driver to CUDA 13.1");
}

// The versions are made up, so that no toolkit of the machine can match.
TEST(ToolkitSearch, HeadersMatchTheLoadedNvrtc) {
  Scratch folder;
  Environment environment;
  for (const std::string version : {"41000", "42000", "42010"}) {
    folder.write(version + "/include/cuda.h", "#define CUDA_VERSION " + version + "\n");
    environment.toolkits.push_back(folder / version);
  }
  folder.write("42010/include/cccl/cub/version.cuh", "#define CUB_VERSION 300100 // Comment\n");
  const auto headers = [&](int version) {
    Toolkit toolkit{(folder / "41000/lib/libnvrtc.so").string(), version};
    find_headers(environment, toolkit);
    return toolkit;
  };
  EXPECT_EQ(headers(42010).include_folders,
            (std::vector<std::string>{folder / "42010/include", folder / "42010/include/cccl"}));
  EXPECT_EQ(headers(42010).headers_version, "42.1 with CCCL 300100");
  EXPECT_EQ(headers(41050).headers_version, "41.0");
  EXPECT_TRUE(headers(43000).include_folders.empty());
}

TEST(ToolkitSearch, AnOldGpuOrDriverPrefersNvrtc12) {
  EXPECT_EQ(nvrtc_candidates({}, {.driver_cuda = 13000, .cc = 90}).front().filename(), "libnvrtc.so.13");
  EXPECT_EQ(nvrtc_candidates({}, {.driver_cuda = 12080, .cc = 90}).front().filename(), "libnvrtc.so.12");
  EXPECT_EQ(nvrtc_candidates({}, {.cc = 70}).front().filename(), "libnvrtc.so.12");
  EXPECT_EQ(nvrtc_candidates({.nvrtc = "mine.so"}, {}), std::vector<fs::path>{"mine.so"});
}

}  // namespace
}  // namespace autotune::jit
