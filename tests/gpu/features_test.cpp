// Specific targets, clusters, cooperative launches and textures, through the command.
#include "jit/cuda/device.hpp"
#include "tests/gpu/backend.hpp"
#include "tests/support/feature_kernels.hpp"

namespace autotune::test {
namespace {

class Features : public OnEachDriver {
 protected:
  void write(const FeatureKernel& kernel) const {
    project_.write("axpy.cu", kernel.source);
    project_.write("axpy.toml", kernel.spec);
  }

  Json tune(const FeatureKernel& kernel) const {
    write(kernel);
    return project_.tune(kernel.spec);
  }

  [[nodiscard]] int cc() const { return jit::query_device(*driver_, 0).cc; }

  /// Tunes a kernel that faults unless `fetch` gives `wanted` for every `i`.
  void expect_texels(const std::string& keys, const std::string& fetch, const std::string& wanted) const {
    FeatureKernel kernel = texture_kernel(keys, "0");
    kernel.source = replaced(
        kernel.source, "add(i, 0);",
        fmt::format("if (i < n && !(fabsf({} - ({})) < 1e-3f)) __trap(); add(i, 1);", fetch, wanted));
    EXPECT_TRUE(judged(trial_with(tune(kernel), "BLOCK", 256), "ok")) << keys;
  }
};

TEST_P(Features, ASpecificTargetIsTunedExplainedAndExported) {
  if (cc() != 90) GTEST_SKIP() << "this GPU is no sm_90";
  FeatureKernel kernel = specific_kernel();
  EXPECT_TRUE(judged(trial_with(tune(kernel), "BLOCK", 256), "ok"));
  EXPECT_EQ(project_.json("compile axpy.toml").at("variants").at(0).at("arch"), "sm_90a");
  EXPECT_EQ(project_.json("compile axpy.toml --arch sm_90a").at("compiled"), 0);
  EXPECT_EQ(project_.json("compile axpy.toml --arch sm_90").at("compiled"), 0);
  EXPECT_EQ(project_.json("explain axpy.toml").at("binary_cached"), true);
  project_.json(fmt::format("cache export part.db --gpu {}", real() ? "NVIDIA" : "Stand-in"));
  EXPECT_EQ(project_.json("compile axpy.toml --cache part.db").at("compiled"), 0);

  kernel.spec = replaced(kernel.spec, "target = 'sm_90a'", "");
  write(kernel);
  EXPECT_TRUE(ends_with(project_.run("compile axpy.toml --arch 90a"), 0, {R"(target = "sm_90a")"}));
  EXPECT_TRUE(ends_with(project_.run("compile axpy.toml"), 1, {"wgmma"}));
}

TEST_P(Features, WarmKeepsASpecificTargetsBinaries) {
  if (cc() != 90) GTEST_SKIP() << "this GPU is no sm_90";
  write(specific_kernel());
  EXPECT_TRUE(mentions(project_.run("warm axpy.toml --arch sm_90a --cache shared.db --json").out,
                       {R"("outcome":"compiled")"}));
  project_.variables["AUTOTUNE_SHARED_CACHES"] = project_.path("shared.db").string();
  EXPECT_TRUE(mentions(project_.run("warm axpy.toml --arch sm_90 --json").out, {R"("outcome":"cached")"}));
  EXPECT_EQ(project_.sql("SELECT count(*) FROM binaries WHERE target = 'sm_90a'"), 1);
  EXPECT_TRUE(mentions(project_.run("warm axpy.toml --json").out, {R"("outcome":"tuned")"}));
}

TEST_P(Features, AGpuWithoutTheTargetGetsItsPlainOne) {
  const auto targets = [&](const std::string& request) {
    write({fmt::format("target = '{}'\n{}", request, scripted_spec("")),
           feature_source("", "const float* x", "")});
    const Json compiled = project_.json("compile axpy.toml --arch 80,90,103,120");
    std::string all;
    for (const Json& variant : compiled.at("variants").as_array())
      all += std::string(variant.at("arch").as_string()) + " ";
    return all;
  };
  EXPECT_EQ(targets("specific"), "sm_80 sm_90a sm_103a sm_120a ");
  EXPECT_EQ(targets("family"), "sm_80 sm_90 sm_103f sm_120f ");
  EXPECT_EQ(targets("9.0a"), "sm_80 sm_90a sm_103 sm_120 ");
  EXPECT_EQ(targets("sm_100f"), "sm_80 sm_90 sm_103f sm_120 ");
}

TEST_P(Features, ClustersShareMemory) {
  if (cc() < 90) GTEST_SKIP() << "this GPU has no clusters";
  const Json result = tune(cluster_kernel());
  EXPECT_TRUE(judged(trial_with(result, "CLUSTER", 8), "ok"));
  EXPECT_TRUE(judged(trial_with(result, "CLUSTER", 16), cc() < 110 ? "ok" : "over_limit"));
  EXPECT_TRUE(judged(trial_with(result, "CLUSTER", 32), "over_limit", "the cluster is 32"));
}

TEST_P(Features, ACooperativeGridSynchronisesIfItIsResident) {
  FeatureKernel kernel = cooperative_kernel();
  kernel.spec += "[verify]\nreference = 'plain'\ncooperative = false\nblock = 1\ngrid = 100000\n";
  kernel.source += R"(__device__ int plain_script[4] = {1, 0, 200, 0};
    extern "C" __global__ void plain(long long n, float a, const float* x, float* y) {
      if (blockIdx.x < n) y[blockIdx.x] = fmaf(a, x[blockIdx.x], plain_script[0] * y[blockIdx.x]);
    })";
  const Json result = tune(kernel);
  EXPECT_TRUE(judged(trial_with(result, "WAVES", 1), "ok"));
  EXPECT_TRUE(judged(trial_with(result, "WAVES", 2), "over_limit", "sm_count x blocks_per_sm"));
  project_.write("axpy.toml", replaced(kernel.spec, "cooperative = false", ""));
  EXPECT_TRUE(
      ends_with(project_.run("tune axpy.toml"), 2, {"verify.reference", "cooperative grid of 100000"}));
}

TEST_P(Features, TexturesAreSampledAsTheSpecSays) {
  const std::string floats = "type = 'float', generate = 'i', ";
  expect_texels(floats + "size = 'n', texture = true", "tex1Dfetch<float>(x, i)", "i");
  expect_texels(floats + "size = [50, 'n // 50'], texture = { memory = 'linear', address = 'border' }",
                "tex2D<float>(x, i % 51, i / 51)", "i % 51 == 50 ? 0 : i - i / 51");
  expect_texels(floats + "size = [10, 20, 5], texture = true",
                "tex3D<float>(x, i % 10, i / 10 % 20, i / 200)", "i");
  if (!real()) return;  // The stand-in does not sample, so more cases would tell it nothing new.
  expect_texels(floats + "size = [50, 20], texture = { filter = 'linear' }",
                "tex2D<float>(x, i % 49 + 1, i / 50 + 0.5f)", "i / 50 * 50 + i % 49 + 0.5f");
  expect_texels(floats + "size = 8, texture = { memory = 'array', normalized = true, address = 'wrap' }",
                "tex1D<float>(x, (i + 0.5f) / 8)", "i % 8");
  expect_texels("type = 'uchar4', generate = 'i % 256', size = 'n', texture = { read = 'normalized_float' }",
                "tex1Dfetch<float4>(x, i).y", "(4 * i + 1) % 256 / 255.0f");
  expect_texels("type = 'int16', generate = '-i', size = [50, 20], texture = true",
                "tex2D<short>(x, i % 50, i / 50)", "-i");
  expect_texels("type = 'half', generate = 'i', size = 'n', texture = true", "tex1Dfetch<float>(x, i)", "i");
}

TEST_P(Features, MistakesAreNamed) {
  const auto refuses = [&](const FeatureKernel& kernel, const std::string& piece) {
    write(kernel);
    return ends_with(project_.run("tune axpy.toml"), 2, {piece});
  };
  for (const auto& [keys, piece] : std::initializer_list<std::pair<const char*, const char*>>{
           {"type = 'double', size = 'n', texture = true", "cannot hold float64"},
           {"type = 'float', texture = true", "[width, height]"},
           {"type = 'float', size = 'BLOCK', texture = true", "cannot use the parameter BLOCK"},
           {"type = 'float', size = [-1, 2], texture = true", "comes to -1"},
           {"type = 'float', size = ['2**30', '2**30'], texture = true", "1 TiB"},
           {"type = 'float', size = [200000, 2], texture = true", "'x' of 200000 x 2 texels"},
           {"type = 'float', size = 'n', texture = '2d'", "expected true, or a table"},
           {"type = 'float', size = 'n', texture = true, access = 'out'", "only be an input"},
           {"type = 'float', size = 'n', texture = { filter = 'linear' }", R"(memory = "array")"},
           {"type = 'float', size = [2, 2], texture = { filter = 'cubic' }", "known: point, linear"},
           {"type = 'float', size = [2, 2], texture = { address = 'wrap' }", "normalized = true"},
           {"type = 'int', size = [2, 2], texture = { filter = 'linear' }", "only floats"},
           {"type = 'float', size = 'n'", "add texture = true"}})
    EXPECT_TRUE(refuses(texture_kernel(keys, "tex1Dfetch<float>(x, i)"), piece));
  const std::string spec = scripted_spec("");
  for (const char* target : {"sm_90", "sm_80a", "sm_90f", "a", ""})
    EXPECT_TRUE(refuses({fmt::format("target = '{}'\n{}", target, spec)}, R"(expected "specific")"));
  EXPECT_TRUE(refuses({replaced(spec, "[launch]", "[launch]\ncooperative = 'yes'")}, "true or false"));
}

AUTOTUNE_ON_EACH_DRIVER(Features);

}  // namespace
}  // namespace autotune::test
