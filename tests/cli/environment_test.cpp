// GPUs and drivers that NVRTC does not suit, or that are not there.
#include <cuda.h>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

class Machine : public testing::Test {
 protected:
  void SetUp() override { project_.write("axpy.toml", scripted_spec("MICROS = [200, 100]")); }

  /// `tune` and `doctor` must give the same account.
  void expect_unusable(std::initializer_list<std::string> pieces) const {
    EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 3, pieces));
    const Outcome doctor = project_.run("doctor");
    EXPECT_EQ(doctor.status, 3);
    EXPECT_TRUE(mentions(doctor.out, pieces));
  }

  void fail_init(CUresult result) { project_.use_stand_in("init=" + std::to_string(result)); }

  Project project_;
};

TEST_F(Machine, AGpuNewerThanNvrtcRunsThroughPtx) {
  project_.use_stand_in("cc=990,cuda=99000");
  const Json result = project_.json("tune axpy.toml");
  EXPECT_EQ(result.at("best").at("config").at("MICROS"), 100);
  EXPECT_EQ(result.at("best").at("registers"), 32);  // As the driver tells.
  EXPECT_EQ(project_.sql("SELECT min(target LIKE 'compute_%') FROM binaries"), 1);
  EXPECT_TRUE(mentions(project_.json("doctor"), {"too new", "through PTX", "gave the right result"}));
}

TEST_F(Machine, AGpuOlderThanNvrtcIsToldAVersionThatWorks) {
  project_.use_stand_in("name=Kepler,cc=35");
  expect_unusable({"GPU is too old", "Kepler", "sm_35", "libnvrtc", "NVRTC 11.8"});
}

TEST_F(Machine, ADriverOlderThanNvrtc) {
  project_.use_stand_in("cuda=11080");
  expect_unusable({"driver is too old", "CUDA 11.8", "libnvrtc", "Upgrade the driver"});
}

TEST_F(Machine, NoDriverLibrary) {
  project_.variables["AUTOTUNE_DRIVER"] = project_.path("absent.so");
  expect_unusable({"no driver library", "absent.so", "AUTOTUNE_DRIVER"});
  EXPECT_TRUE(ends_with(project_.run("compile axpy.toml"), 3, {"give --arch"}));
}

TEST_F(Machine, OnlyTheStub) {
  fail_init(CUDA_ERROR_STUB_LIBRARY);
  expect_unusable({"only the toolkit's stub", "LD_LIBRARY_PATH"});
}

TEST_F(Machine, AMismatchedKernelModule) {
  fail_init(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
  expect_unusable({"does not match the loaded kernel module", "Reboot"});
}

TEST_F(Machine, EveryDeviceHidden) {
  fail_init(CUDA_ERROR_NO_DEVICE);
  project_.variables["CUDA_VISIBLE_DEVICES"] = "7";
  expect_unusable({"CUDA_VISIBLE_DEVICES=\"7\" hides every device"});
}

TEST_F(Machine, NoSuchDevice) {
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml --device 1"), 3, {"no device 1", "shows 1"}));
}

TEST_F(Machine, NoNvrtc) {
  project_.variables["AUTOTUNE_NVRTC"] = project_.path("absent.so");
  expect_unusable({"no NVRTC", "AUTOTUNE_NVRTC"});
}

TEST_F(Machine, TooLittleMemoryForTheProblem) {
  EXPECT_TRUE(
      ends_with(project_.run("tune axpy.toml --problem n=2**32"), 3, {"MiB of GPU memory", "OUT_OF_MEMORY"}));
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml --problem n=1,n=2"), 2, {"gives 'n' twice"}));
}

TEST_F(Machine, DoctorListsWhatItFound) {
  project_.use_stand_in("name=First;name=Second,cc=86");
  const Json report = project_.json("doctor");
  EXPECT_EQ(report.at("ok"), true);
  EXPECT_TRUE(mentions(report, {"libautotune_stand_in", "libnvrtc", "headers", "cache.db",
                                "sm_90, ran on First", "sm_86, ran on Second"}));
}

}  // namespace
}  // namespace autotune::test
