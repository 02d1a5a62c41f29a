// Specific targets, clusters, cooperative launches and textures, tuned and then launched.
#include <numeric>

#include "jit/cuda/texture.hpp"
#include "tests/library/fixture.hpp"
#include "tests/support/feature_kernels.hpp"

namespace autotune::test {
namespace {

class LaunchFeatures : public Application {
 protected:
  Kernel load(const FeatureKernel& kernel, Mode mode = Mode::best_known) {
    return Session(options(mode)).kernel_from_text(kernel.spec, kernel.source);
  }

  [[nodiscard]] int cc() const { return jit::query_device(*driver_, 0).cc; }

  static Floats ramp() {
    Floats numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 0.0F);
    return numbers;
  }

  template <class X>
  void expect_ramp(const Kernel& kernel, X x) {
    float* y = upload(Floats(1000, 0));
    kernel(stream_, 1000, 1.0F, x, y);
    EXPECT_EQ(download(y, 1000), ramp());
  }

  jit::Texture ramp_texture(const jit::TextureLayout& layout) {
    jit::DeviceMemory texels(*driver_, layout.bytes());
    const Floats numbers = ramp();
    check(driver_->upload(texels.address(), numbers.data(), texels.bytes(), nullptr));
    return {*driver_, layout, std::move(texels)};
  }
};

TEST_P(LaunchFeatures, ASpecificTargetIsCompiledOnceAndLaunched) {
  if (cc() != 90) GTEST_SKIP() << "this GPU is no sm_90";
  expect_ramp(load(specific_kernel()), upload(ramp()));
  EXPECT_EQ(load(specific_kernel()).tune({{"n", 1000}}).origin, Origin::exact);
  set_variable("AUTOTUNE_NVRTC", project_.path("missing").string());
  expect_ramp(load(specific_kernel()), upload(ramp()));
}

TEST_P(LaunchFeatures, ClustersAreLaunched) {
  if (cc() < 90) GTEST_SKIP() << "this GPU has no clusters";
  const Kernel kernel = load(cluster_kernel());
  EXPECT_EQ(kernel.tune({{"n", 1000}}).origin, Origin::exact);
  expect_ramp(kernel, upload(ramp()));
}

TEST_P(LaunchFeatures, AKernelsOwnClusterIsCheckedAtEachLaunch) {
  if (cc() < 90) GTEST_SKIP() << "this GPU has no clusters";
  const Kernel kernel =
      load({scripted_spec(""), replaced(cluster_kernel().source, "void axpy", "void __cluster_dims__(2) axpy")
                                   .insert(0, "#define CLUSTER 2\n")});
  expect_ramp(kernel, upload(ramp()));
  EXPECT_TRUE(
      refused([&] { adds_one(kernel, 800); }, "7 in x, which is no multiple", Error::Kind::no_configuration));
}

TEST_P(LaunchFeatures, ACooperativeGridIsCheckedAtEachLaunch) {
  const Kernel kernel = load(cooperative_kernel());
  EXPECT_EQ(kernel.tune({{"n", 1000}}).origin, Origin::exact);
  expect_ramp(kernel, upload(ramp()));
  EXPECT_TRUE(refused([&] { adds_one(kernel, 1001); }, "resident at once", Error::Kind::no_configuration));
}

TEST_P(LaunchFeatures, ACooperativeGridOfClustersThatTheDriverRefusesIsPassedOver) {
  if (real()) GTEST_SKIP() << "how many clusters are resident depends on the chip";
  const Kernel kernel =
      load({replaced(scripted_spec("PARTS = [1, 2]"), R"x(grid = "ceil_div(n, BLOCK)")x",
                     "grid = 'sm_count * blocks_per_sm // PARTS'\ncluster = 2\ncooperative = true"),
            kScriptedSource});
  expect_ramp(kernel, upload(ramp()));
  EXPECT_EQ(std::get<std::int64_t>(kernel.lookup().config.at("PARTS")), 2);
}

TEST_P(LaunchFeatures, ALaunchReadsTheCallersTextureInEveryMode) {
  const jit::Texture line = ramp_texture({.extents = {1000}});
  for (const Mode mode : kModes) {
    const Session session(options(mode));
    const FeatureKernel own = texture_kernel(
        fmt::format("type = 'float', size = 'n', texture = true, value = {}", static_cast<int>(mode)),
        "tex1Dfetch<float>(x, i)");
    const Kernel kernel = session.kernel_from_text(own.spec, own.source);
    expect_ramp(kernel, line.handle());
    session.wait();
    EXPECT_EQ(kernel.lookup({{"n", 1000}}).origin == Origin::exact,
              mode == Mode::tune || mode == Mode::background)
        << testing::PrintToString(warnings());
    expect_ramp(kernel, autotune_int(static_cast<std::int64_t>(line.handle())));  // As C and Python do.
    EXPECT_TRUE(refused([&] { adds_one(kernel); }, "'x' must be a cudaTextureObject_t"));
  }
}

TEST_P(LaunchFeatures, ACopyOfTheArgumentsGetsTheSpecsTexture) {
  const jit::Texture plane = ramp_texture({.extents = {50, 20}, .sampling = {.array = true}});
  const Kernel kernel =
      load(texture_kernel("type = 'float', size = [50, 'n // 50'], texture = true, generate = 'i % 7'",
                          "tex2D<float>(x, i % 50, i / 50)"));
  const std::vector<Arg> all = args(1000, 1.0F, plane.handle(), upload(Floats(1000, 0)));
  kernel.capture(project_.path("launch"), stream_, all);
  EXPECT_TRUE(judged(trial_with(project_.json("tune launch --cache other.db"), "BLOCK", 256), "ok"));
  EXPECT_EQ(kernel.tune_on(stream_, all).origin, Origin::exact);
  expect_ramp(kernel, plane.handle());
}

AUTOTUNE_ON_EACH_DRIVER(LaunchFeatures);

}  // namespace
}  // namespace autotune::test
