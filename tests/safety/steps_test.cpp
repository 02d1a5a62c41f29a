// Several kernels as one launch, their workspace, and tensor maps.
#include <thread>

#include "jit/cuda/device.hpp"
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

class Steps : public Safety {
 protected:
  static constexpr int kM = 4, kN = 24, kK = 16;
  static constexpr std::size_t kCount = std::size_t{kM} * kN;

  /// With `a` all `value`, and each column of `b` all its number.
  struct Product {
    float value;
    const float* a;
    const float* b;
    float* c;
  };

  Product product(float value = 1) {
    Floats b(std::size_t{kK} * kN);
    for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<float>(i % kN);
    return {value, upload(Floats(std::size_t{kM} * kK, value)), upload(b), upload(Floats(kCount, -1))};
  }

  [[nodiscard]] testing::AssertionResult is_right(const Product& of) const {
    const Floats c = download(of.c, kCount);
    for (std::size_t i = 0; i < kCount; ++i)
      if (c[i] != of.value * kK * static_cast<float>(i % kN))
        return testing::AssertionFailure() << "element " << i << " is " << c[i];
    return testing::AssertionSuccess();
  }

  Kernel tuned() {
    Kernel kernel = load("split");
    EXPECT_EQ(value_in(kernel.tune(), "PARTS"), 4);
    return kernel;
  }
};

TEST_P(Steps, AFirstStepThatSwapsColumnsOrOverrunsItsWorkspaceIsRejected) {
  const Json result = project_.json("tune split.toml");
  EXPECT_TRUE(judged(trial_with(result, "BUG", 1), "wrong_result", "c["));
  EXPECT_NE(trial_with(result, "BUG", 2).at("status"), "ok");
  EXPECT_EQ(best_value(result, "PARTS"), 4);
  EXPECT_EQ(best_value(result, "BUG"), 0);

  const Product p = product();
  load("split", Mode::strict)(stream_, kM, kN, kK, p.a, p.b, p.c);
  EXPECT_TRUE(is_right(p));
}

TEST_P(Steps, EachStreamHasItsOwnWorkspace) {
  const Kernel kernel = tuned();
  const std::vector products{product(1), product(2), product(3), product(4)};
  std::vector<std::jthread> threads;
  threads.reserve(products.size());
  for (const Product& p : products)
    threads.emplace_back([&] {
      CUstream own = nullptr;
      check(driver_->context_set(primary_));
      check(call("cuStreamCreate", &own, unsigned{CU_STREAM_NON_BLOCKING}));
      for (int i = 0; i < 50; ++i) kernel(own, kM, kN, kK, p.a, p.b, p.c);
      check(driver_->stream_synchronize(own));
      check(call("cuStreamDestroy_v2", own));
    });
  threads.clear();
  for (const Product& p : products) EXPECT_TRUE(is_right(p));
}

TEST_P(Steps, AGraphHasItsOwnWorkspace) {
  const Kernel kernel = tuned();
  const Product p = product(2), warm = product(5);
  kernel(stream_, kM, kN, kK, warm.a, warm.b, warm.c);
  begin_capture();
  kernel(stream_, kM, kN, kK, p.a, p.b, p.c);
  replay_and_destroy(end_capture(), 3);
  EXPECT_TRUE(is_right(p));
  EXPECT_EQ(kernel.misses(), 0U);
}

TEST_P(Steps, TheCallerMaySupplyTheWorkspace) {
  const Kernel kernel = tuned();
  const std::size_t bytes = kernel.workspace_bytes();
  ASSERT_EQ(bytes, 4 * kCount * sizeof(float));
  float* const workspace = upload(Floats(4 * kCount + 64, -1));
  const auto launch = [&](float* memory, std::size_t size) {
    const Product p = product();
    kernel(stream_, kM, kN, kK, p.a, p.b, p.c, autotune_workspace(memory, size));
    return is_right(p);
  };
  EXPECT_TRUE(launch(workspace, 256));  // What needs less runs in place of the winner.
  EXPECT_EQ(download(workspace + 64, 4 * kCount), Floats(4 * kCount, -1));
  EXPECT_TRUE(launch(workspace, bytes));
  EXPECT_EQ(download(workspace + 4 * kCount - 1, 2), (Floats{4 * (kN - 1), -1}));
  EXPECT_TRUE(refused([&] { static_cast<void>(launch(workspace + 1, bytes)); }, "aligned to 256 bytes"));

  edit("split.toml", "[1, 2, 4]", "[2, 4]");
  const Product p = product();
  EXPECT_TRUE(
      refused([&] { load("split")(stream_, kM, kN, kK, p.a, p.b, p.c, autotune_workspace(workspace, 256)); },
              "the workspace has 256 bytes, and this launch needs 768"));
}

TEST_P(Steps, TheCInterfaceTakesAWorkspaceToo) {
  autotune_session* session = nullptr;
  autotune_kernel* kernel = nullptr;
  ASSERT_EQ(autotune_session_create(nullptr, nullptr, nullptr, &session), AUTOTUNE_OK);
  ASSERT_EQ(autotune_kernel_load(session, project_.path("split.toml").c_str(), nullptr, &kernel),
            AUTOTUNE_OK);
  std::size_t bytes = 0;
  EXPECT_EQ(autotune_tune(kernel, nullptr), AUTOTUNE_OK);
  EXPECT_EQ(autotune_workspace_bytes(kernel, nullptr, &bytes), AUTOTUNE_OK);
  EXPECT_EQ(autotune_workspace_bytes(kernel, nullptr, nullptr), AUTOTUNE_BAD_INPUT);
  const Product p = product();
  float* const workspace = upload(Floats(bytes / sizeof(float), -1));
  const std::vector<Arg> all = args(kM, kN, kK, p.a, p.b, p.c, autotune_workspace(workspace, bytes));
  EXPECT_EQ(autotune_launch(kernel, stream_, nullptr, all.data(), all.size()), AUTOTUNE_OK);
  EXPECT_TRUE(is_right(p));
  EXPECT_EQ(download(workspace + 1, 1), Floats{4});
  autotune_kernel_destroy(kernel);
  autotune_session_destroy(session);
}

TEST_P(Steps, AWorkspaceIsClearedForEachLaunchOnlyIfTheSpecSaysSo) {
  const std::string spec = R"(source = "twins.cu"
args = [{ name = "n", type = "int" }, { name = "x", type = "float", size = "n" },
        { name = "y", type = "float", size = "n", access = "out" }]
locals = [{ name = "sums", type = "float", size = "n", value = 0 }, { name = "one", type = "int", value = 1 }]
problem = { n = 500 }
params = { BLOCK = [128, 64] }
steps = [{ kernel = "twin_count", args = ["n", "x", "sums"], block = "BLOCK", grid = 2 },
         { kernel = "twin_count", args = ["n", "x", "sums"], block = "BLOCK", grid = 2 },
         { kernel = "twin_combine", args = ["n", "one", "sums", "y"], block = "BLOCK", grid = 2 }])";
  project_.write("count.toml", spec);
  EXPECT_TRUE(all_trials_ok(project_.json("tune count.toml")));
  const Kernel kernel = load("count");
  for (const int n : {500, 500, 70'000, 3}) EXPECT_TRUE(doubles(kernel, {n})) << n;

  project_.write("count.toml", replaced(spec, ", value = 0", ""));
  EXPECT_NE(attempt("tune count.toml").status, 0);
}

TEST_P(Steps, AStepThatOnlySomeSizesRunIsCheckedThere) {
  // The last step swaps the columns, and runs only far from the size that is tuned.
  edit("split.toml", "BUG = [0, 1, 2]", "BUG = [0]");
  edit("split.toml", R"({ name = "bug", type = "int", value = 0 })",
       R"({ name = "bug", type = "int", value = "PARTS > 1" })");
  edit("split.toml", R"(when = "PARTS == 1")", R"(when = "PARTS == 1 or k == 23")");
  for (int step = 0; step < 2; ++step)
    edit("split.toml", R"(when = "PARTS > 1")", R"(when = "k != 23 and PARTS > 1")");
  const Kernel kernel = tuned();
  EXPECT_EQ(value_in(kernel.lookup({{"k", 22}}), "PARTS"), 4);
  EXPECT_EQ(value_in(kernel.lookup({{"k", 23}}), "PARTS"), 1);
}

TEST_P(Steps, AWinnerWhoseLocalOverflowsGivesWay) {
  edit("split.toml", R"(value = "m * n")", R"x(value = "m * n + (k == 17) * 2**40")x");
  edit("split.toml", "params =", "verify = { constraints_complete = true }\nparams =");
  EXPECT_EQ(value_in(tuned().lookup({{"k", 17}}), "PARTS"), 1);
}

TEST_P(Steps, StepsCannotShareAVariableUnlessTheyNeverRunTogether) {
  project_.write("shared.cu",
                 "__device__ int count;\n__global__ void a(float* y) { *y = ++count; }\n__global__ void "
                 "b(float* y) { *y = count; }");
  const std::string spec = R"(args = [{ name = "y", type = "float", size = 1, access = "out" }]
params = { A = [1, 0] }
steps = [{ kernel = "a", when = "A", block = 1, grid = 1 }, { kernel = "b", when = "not A", block = 1, grid = 1 }])";
  project_.write("shared.toml", spec);
  EXPECT_TRUE(ends_with(project_.run("compile shared.toml --arch sm_90 --all"), 0, {}));
  project_.write("shared.toml", replaced(spec, "not A", "A"));
  EXPECT_TRUE(ends_with(project_.run("compile shared.toml --arch sm_90"), 2, {"a and b both use 'count'"}));
  EXPECT_TRUE(refused([&] { load("shared")(stream_, upload(Floats(1))); }, "a and b both use 'count'"));
}

TEST_P(Steps, ACaptureIsTunedAndWarmKeepsAllItsBinaries) {
  const Product p = product();
  load("split").capture(project_.path("split.capture"), stream_, args(kM, kN, kK, p.a, p.b, p.c));
  EXPECT_EQ(best_value(project_.json("tune split.capture"), "PARTS"), 4);
  EXPECT_EQ(project_.run("warm split.toml").status, 0);
  const long long binaries = rows("binaries");
  load("split", Mode::strict)(stream_, kM, kN, kK, p.a, p.b, p.c);
  EXPECT_TRUE(is_right(p));
  EXPECT_EQ(rows("binaries"), binaries);
}

AUTOTUNE_ON_EACH_DRIVER(Steps);

class TensorMaps : public Safety {
 protected:
  void SetUp() override {
    Safety::SetUp();
    if (driver_ && jit::query_device(*driver_, 0).cc < 90) GTEST_SKIP() << "this GPU has no tensor maps";
  }

  testing::AssertionResult doubles_matrix(const Kernel& kernel, int m, int n, int offset = 0) {
    return doubles({.columns = m * n, .x_offset = offset},
                   [&](const float* x, float* y) { kernel(stream_, m, n, x, y); });
  }
};

TEST_P(TensorMaps, TheBoxFollowsTheParametersAndTheMapEachLaunch) {
  const Json result = project_.json("tune tiles.toml --strategy exhaustive");
  EXPECT_EQ(best_value(result, "ROWS"), 16);
  EXPECT_EQ(best_value(result, "COLUMNS"), 32);
  const Kernel kernel = load("tiles");
  for (const auto& [m, n] : {std::pair(40, 64), {37, 60}, {1, 4}, {300, 200}})
    EXPECT_TRUE(doubles_matrix(kernel, m, n)) << m;
  EXPECT_TRUE(doubles_matrix(kernel, 40, 64, 4));
}

TEST_P(TensorMaps, ALaunchThatNoMapCanDescribeIsRefused) {
  const Kernel kernel = load("tiles");
  EXPECT_TRUE(refused([&] { static_cast<void>(doubles_matrix(kernel, 40, 63)); }, "multiple of 16",
                      Error::Kind::no_configuration));
  EXPECT_TRUE(refused([&] { static_cast<void>(doubles_matrix(kernel, 40, 64, 1)); }, "must be to 16",
                      Error::Kind::no_configuration));
}

TEST_P(TensorMaps, TheDriversRulesApplyWithoutAGpuOrACompile) {
  project_.variables["AUTOTUNE_DRIVER"] = "absent";
  EXPECT_TRUE(
      mentions(project_.run("compile tiles.toml --arch sm_90 --all").out, {"2 of 6 configurations fit"}));
  project_.write("twins.cu", "twin_tiles does not compile");
  for (const auto& [flags, reason] :
       {std::pair("--config ROWS=512", "256"), {"--config COLUMNS=2", "multiple of 16"}})
    EXPECT_TRUE(mentions(project_.run(std::string("compile tiles.toml --arch sm_90 ") + flags).out,
                         {"'map' cannot be made", reason}));
  EXPECT_TRUE(mentions(project_.run("compile tiles.toml --arch sm_80").out,
                       {"'map' cannot be made", "sm_90 or later"}));
}

AUTOTUNE_ON_EACH_DRIVER(TensorMaps);

}  // namespace
}  // namespace autotune::test
