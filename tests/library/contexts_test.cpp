// The caller's contexts and graphs.
#include "jit/cuda/device.hpp"
#include "tests/library/fixture.hpp"
#include "tests/support/feature_kernels.hpp"

namespace autotune::test {
namespace {

class Contexts : public Application {
 protected:
  [[nodiscard]] CUcontext current() const {
    CUcontext context = nullptr;
    check(driver_->context_get(&context));
    return context;
  }
};

TEST_P(Contexts, CooperativeAndClusterLaunchesAreCaptured) {
  if (jit::query_device(*driver_, 0).cc < 90) GTEST_SKIP() << "this GPU has no clusters";
  FeatureKernel large = cluster_kernel();
  large.spec = replaced(large.spec, "[2, 8, 16, 32]", "[16, 8]");
  for (const FeatureKernel& feature : {cooperative_kernel(), large}) {
    const Kernel kernel = Session(options()).kernel_from_text(feature.spec, feature.source);
    const float* x = upload(Floats(1000, 1));
    float* y = upload(Floats(1000, 0));
    begin_capture();
    kernel(stream_, 1000, 1.0F, x, y);
    replay_and_destroy(end_capture(), 3);
    EXPECT_EQ(download(y, 1000), Floats(1000, 3));
  }
}

TEST_P(Contexts, OneKernelWorksInTwo) {
  const Kernel kernel = axpy(Session(options()));
  EXPECT_TRUE(adds_one(kernel));
  release();
  CUcontext second = nullptr;
  check(call("cuCtxCreate_v2", &second, 0U, CUdevice{0}));
  CUdeviceptr y = 0;
  Floats numbers(1000, 1);
  check(driver_->allocate(&y, 4000));
  check(driver_->upload(y, numbers.data(), 4000, nullptr));
  kernel(nullptr, 1000, 1.0F, y, y);
  EXPECT_EQ(current(), second);
  check(driver_->download(numbers.data(), y, 4000, nullptr));
  check(driver_->stream_synchronize(nullptr));
  EXPECT_EQ(numbers, Floats(1000, 2));
  check(call("cuCtxDestroy_v2", second));
  enter_primary();
  EXPECT_TRUE(adds_one(kernel));
}

TEST_P(Contexts, KernelsAndFunctionsWorkAfterAReset) {
  const Session session(options());
  const Kernel kernel = axpy(session);
  const Function function = session.compile(kScriptedSource, "axpy");
  EXPECT_TRUE(adds_one(kernel));
  release();
  check(call("cuDevicePrimaryCtxReset_v2", CUdevice{0}));
  EXPECT_EQ(block_of(kernel.lookup()), 128);  // While the dead context is still current.
  enter_primary();
  EXPECT_TRUE(adds_one(kernel));
  float* y = upload(Floats(10, 1));
  function(stream_, {1, 32}, 10, 1.0F, y, y);
  EXPECT_EQ(download(y, 10), Floats(10, 2));
}

TEST_P(Contexts, AThreadWithNoneIsLeftWithNone) {
  const Kernel kernel = axpy(Session(options(Mode::tune)));
  float* y = upload(Floats(1000, 1));
  const float* x = upload(Floats(1000, 1));
  check(driver_->context_set(nullptr));
  kernel(stream_, 1000, 1.0F, x, y);
  EXPECT_EQ(kernel.lookup().origin, Origin::exact);
  EXPECT_EQ(current(), nullptr);
  check(driver_->context_set(primary_));
  EXPECT_EQ(download(y, 1000), Floats(1000, 2));
}

TEST_P(Contexts, AGraphThatMetAMissReplaysAfterAllIsGone) {
  const float* x = upload(Floats(1000, 1));
  for (const Mode mode : kModes) {
    SCOPED_TRACE(static_cast<int>(mode));
    float* y = upload(Floats(1000, 0));
    begin_capture();
    EXPECT_NO_THROW(axpy(Session(options(mode)))(stream_, 1000, 1.0F, x, y));
    CUgraph graph = end_capture();
    EXPECT_EQ(download(y, 1000), Floats(1000, 0));
    replay_and_destroy(graph, 3);
    EXPECT_EQ(download(y, 1000), Floats(1000, 3));
  }
  EXPECT_EQ(rows("winners"), 0);
}

TEST_P(Contexts, AMissDuringCaptureIsTunedByALaterLaunch) {
  const Kernel kernel = axpy(Session(options(Mode::tune)));
  const float* x = upload(Floats(1000, 1));
  float* y = upload(Floats(1000, 0));
  begin_capture();
  EXPECT_NO_THROW(kernel(stream_, 1000, 1.0F, x, y));
  EXPECT_TRUE(refused([&] { kernel.tune_on(stream_, args(1000, 1.0F, x, y)); }, "capturing a graph"));
  CUgraph graph = end_capture();
  EXPECT_TRUE(adds_one(kernel));
  EXPECT_EQ(launched_block(kernel), 256);
  replay_and_destroy(graph, 2);
  EXPECT_EQ(download(y, 1000), Floats(1000, 2));
}

TEST_P(Contexts, BackgroundTuningLeavesACaptureValid) {
  const Session session(options(Mode::background));
  const Kernel kernel = axpy(session);
  const float* x = upload(Floats(5000, 1));
  float* y = upload(Floats(5000, 0));
  // The second run fetches its data only once the first has ended, and so during the capture.
  for (const int n : {5000, 1000}) kernel(stream_, n, 1.0F, x, y);
  begin_capture();
  session.wait();
  EXPECT_NO_THROW(kernel(stream_, 1000, 1.0F, x, y));
  replay_and_destroy(end_capture(), 2);
  EXPECT_EQ(download(y, 1000), Floats(1000, 4));
  EXPECT_EQ(rows("winners"), 2);
}

AUTOTUNE_ON_EACH_DRIVER(Contexts);

}  // namespace
}  // namespace autotune::test
