// The commands that need no GPU.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

class WithoutGpu : public testing::Test {
 protected:
  void SetUp() override { project_.variables["AUTOTUNE_DRIVER"] = project_.path("absent.so"); }

  Project project_;
};

TEST_F(WithoutGpu, EveryCommandHasHelpAndAVersion) {
  for (const std::string command : {"tune", "space", "compile", "kernels", "doctor"}) {
    EXPECT_TRUE(mentions(project_.run("--help").out, {command}));
    EXPECT_TRUE(mentions(project_.run(command + " --help").out, {"usage: autotune " + command, "--json"}));
    EXPECT_EQ(project_.json(command + " --version").at("version"), AUTOTUNE_VERSION);
  }
}

TEST_F(WithoutGpu, LostResultsAreAnErrorAndLostNotesAreNot) {
  const auto shell = [&](const std::string& arguments) {
    return Process({"/bin/sh", "-c", "exec \"$0\" " + arguments, own_folder() / "autotune"},
                   project_.path(""), project_.variables)
        .wait();
  };
  EXPECT_TRUE(ends_with(shell("space pointwise --json >/dev/full"), 3, {"standard output", "No space"}));
  EXPECT_EQ(shell("space absent.toml 2>/dev/full").status, 2);
  EXPECT_TRUE(ends_with(shell("compile pointwise --arch sm_90 --cache ''"), 2, {"--cache is empty"}));
}

TEST_F(WithoutGpu, SpaceNeedsNoSource) {
  fs::remove(project_.path("axpy.cu"));
  project_.write("axpy.toml",
                 "constraints = ['A * BLOCK <= 128']\n" + scripted_spec("A = [1, 2, 4]\nBLOCK = [32, 64]"));
  const Json space = project_.json("space axpy.toml");
  EXPECT_EQ(space.at("total"), 6);
  EXPECT_EQ(space.at("valid"), 5);
}

TEST_F(WithoutGpu, CompileCountsBinariesAndDescribesVariants) {
  project_.write("axpy.toml", scripted_spec("HUNGRY = [0, 1]\nBLOCK = [128, 1024]"));
  const Json first = project_.json("compile axpy.toml --arch sm_80,sm_90");
  EXPECT_EQ(first.at("compiled"), 2);
  EXPECT_EQ(first.at("cached"), 0);
  const Json& variant = first.at("variants").at(1);
  EXPECT_EQ(serialize(variant.at("config")), R"({"HUNGRY":0,"BLOCK":128})");
  EXPECT_EQ(variant.at("arch"), "sm_90");
  EXPECT_EQ(variant.at("status"), "ok");
  EXPECT_GT(variant.at("registers").as_int64(), 0);
  EXPECT_EQ(variant.at("shared_bytes"), 0);

  const Json all = project_.json("compile axpy.toml --arch sm_90 --all");
  EXPECT_EQ(all.at("variants").as_array().size(), 4U);
  EXPECT_EQ(all.at("compiled"), 1);  // The source does not see BLOCK.
  EXPECT_EQ(all.at("cached"), 1);
  EXPECT_TRUE(ends_with(project_.run("compile axpy.toml --arch sm_90 --config HUNGRY=1,BLOCK=1024"), 1,
                        {"1 over_limit", "over the limit of 65536"}));
}

TEST_F(WithoutGpu, ExactlyTenMatmulConfigurationsCannotLaunch) {
  fs::copy(AUTOTUNE_WORKLOADS, project_.path("workloads"));
  const Json result = project_.json("compile workloads/matmul.json --arch sm_90 --all");
  ASSERT_EQ(result.at("variants").as_array().size(), 288U);
  int refused = 0;
  for (const Json& variant : result.at("variants").as_array()) {
    if (variant.at("status") == "ok") continue;
    EXPECT_TRUE(judged(variant, "over_limit", "registers"));
    ++refused;
  }
  EXPECT_EQ(refused, 10);
}

}  // namespace
}  // namespace autotune::test
