// This file is compiled as nvcc's --default-stream per-thread would have it.
#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

class PerThreadStreams : public Application {
 protected:
  /// Whether what `launch` does to y, by adding x to it, is captured on the thread's default stream.
  testing::AssertionResult is_captured(const std::function<void(const float*, float*)>& launch) {
    const float* x = upload(Floats(1000, 1));
    float* y = upload(Floats(1000, 0));
    check(call("cuStreamBeginCapture_v2", CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(x, y);
    CUgraph graph = nullptr;
    check(call("cuStreamEndCapture", CU_STREAM_PER_THREAD, &graph));
    CUgraphExec executable = nullptr;
    check(call("cuGraphInstantiateWithFlags", &executable, graph, 0ULL));
    for (int i = 0; i < 3; ++i) check(call("cuGraphLaunch", executable, stream_));
    const Floats found = download(y, 1000);
    check(call("cuGraphExecDestroy", executable));
    check(call("cuGraphDestroy", graph));
    if (found == Floats(1000, 3)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "three replays added " << found[0];
  }
};

TEST_P(PerThreadStreams, ANullStreamIsTheThreadsOwn) {
  const Session session(options());
  const Kernel kernel = axpy(session);
  EXPECT_TRUE(is_captured([&](const float* x, float* y) { kernel(nullptr, 1000, 1.0F, x, y); }));
  const Function function = session.compile(kScriptedSource, "axpy");
  EXPECT_TRUE(is_captured([&](const float* x, float* y) { function(nullptr, {8, 128}, 1000, 1.0F, x, y); }));
  EXPECT_TRUE(is_captured([&](const float* x, float* y) {
    EXPECT_TRUE(refused([&] { kernel.tune_on(nullptr, args(1000, 1.0F, x, y)); }, "capturing"));
    kernel.launch(nullptr, nullptr, args(1000, 1.0F, x, y).data(), 4);
  }));
}

TEST_P(PerThreadStreams, SoItIsInC) {
  autotune_session* session = nullptr;
  autotune_kernel* kernel = nullptr;
  ASSERT_EQ(autotune_session_create(nullptr, nullptr, nullptr, &session), AUTOTUNE_OK);
  ASSERT_EQ(autotune_kernel_load(session, project_.path("axpy.toml").c_str(), nullptr, &kernel), AUTOTUNE_OK);
  EXPECT_TRUE(is_captured([&](const float* x, float* y) {
    EXPECT_EQ(autotune_launch(kernel, nullptr, nullptr, args(1000, 1.0F, x, y).data(), 4), AUTOTUNE_OK);
  }));
  autotune_kernel_destroy(kernel);
  autotune_session_destroy(session);
}

AUTOTUNE_ON_EACH_DRIVER(PerThreadStreams);

}  // namespace
}  // namespace autotune::test
