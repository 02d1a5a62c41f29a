// What `tune` chooses, and what it says when it cannot.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

TEST(Tune, ReportsTheFastestWithTheDocumentedFields) {
  const Project project;
  const Json result = project.tune(scripted_spec("MICROS = [300, 100, 200]"));
  EXPECT_EQ(result.at("device"), "Stand-in");
  EXPECT_EQ(serialize(result.at("problem")), R"({"n":1000})");
  EXPECT_EQ(result.at("cached"), false);
  EXPECT_EQ(result.at("under_load"), false);
  EXPECT_EQ(serialize(result.at("best").at("config")), R"({"MICROS":100,"BLOCK":128})");
  EXPECT_EQ(result.at("best").at("time_ms"), 0.1);
  EXPECT_EQ(result.at("default").at("config").at("MICROS"), 300);
  EXPECT_EQ(result.at("default").at("time_ms"), 0.3);
  EXPECT_EQ(result.at("trials").as_array().size(), 3U);
  EXPECT_EQ(trial_with(result, "MICROS", 200).at("status"), "ok");
  EXPECT_EQ(trial_with(result, "MICROS", 200).at("time_ms"), 0.2);
  EXPECT_TRUE(result.at("seconds").is_number());
  EXPECT_TRUE(mentions(project.run("tune axpy.toml").out, {"winner", "MICROS=100", "default", "3.00x"}));
}

TEST(Tune, GivesRatesWhereTheSpecStatesItsWork) {
  const Project project;
  const std::string spec = scripted_spec("MICROS = [200, 100]");
  EXPECT_FALSE(project.tune(spec).at("best").as_object().contains("gb_per_s"));
  const Json result = project.tune("bytes = '12_500 * n'\nflops = '2.5e5 * n'\n" + spec);
  EXPECT_EQ(result.at("cached"), true);
  EXPECT_EQ(result.at("best").at("gb_per_s").to_number<double>(), 125);
  EXPECT_EQ(result.at("default").at("tflop_per_s"), 1.25);
  EXPECT_TRUE(mentions(project.run("tune axpy.toml").out, {"100.00 us, 125 GB/s, 2.5 TFLOP/s", "62.5 GB/s"}));
}

TEST(Tune, PrintsALineAProblem) {
  const Project project;
  project.write("axpy.toml", scripted_spec(""));
  const Outcome outcome = project.run("tune axpy.toml --problem n=10 --problem n=2**10 --json");
  EXPECT_EQ(outcome.json(0).at("problem").at("n"), 10);
  EXPECT_EQ(outcome.json(1).at("problem").at("n"), 1024);
  EXPECT_EQ(project.sql("SELECT count(*) FROM winners"), 2);
}

TEST(Tune, AnEmptyProblemLaunchesAndStoresNothing) {
  const Project project;
  const Json result = project.tune(scripted_spec(""), "--problem n=0");
  EXPECT_TRUE(result.at("best").is_null());
  EXPECT_EQ(result.at("compiled"), 0);
  EXPECT_TRUE(project.launches().empty());
  EXPECT_LE(project.sql("SELECT count(*) FROM tunings"), 0);
}

TEST(Tune, NeverLaunchesWhatNeedsTooManyRegisters) {
  Project project;
  const std::string spec = scripted_spec("HUNGRY = [1]\nBLOCK = [256, 512, 2048]");
  project.use_stand_in("name=Small,registers=32768");
  const Json result = project.tune(spec);
  EXPECT_TRUE(judged(trial_with(result, "BLOCK", 512), "over_limit", "registers, over the limit of 32768"));
  EXPECT_TRUE(judged(trial_with(result, "BLOCK", 2048), "over_limit", "1024"));
  ASSERT_FALSE(project.launches().empty());
  for (const LoggedLaunch& launch : project.launches()) EXPECT_EQ(launch.threads, 256);
  project.use_stand_in("name=Large");
  EXPECT_TRUE(judged(trial_with(project.tune(spec), "BLOCK", 512), "ok"));
}

TEST(Tune, TheOrderOfCandidatesDoesNotChangeTheWinner) {
  const Project project;
  for (const std::string order : {"[100, 102, 104, 900]", "[900, 104, 102, 100]", "[102, 900, 100, 104]"})
    EXPECT_EQ(project.tune(scripted_spec("MICROS = " + order)).at("best").at("config").at("MICROS"), 100)
        << order;
}

TEST(Tune, TiesBreakTheSameWayInAnyOrder) {
  const Project project;
  const std::string spec = scripted_spec("BLOCK = [64, 32, 128, 256, 512]");
  for (const std::string seed : {"1", "2", "3"})
    EXPECT_EQ(
        project.tune(spec, "--force --strategy random --seed " + seed).at("best").at("config").at("BLOCK"),
        64);
}

TEST(Tune, FinalistsTakeTurnsAndASlowVariantGetsOneLaunch) {
  const Project project;
  EXPECT_EQ(
      trial_with(project.tune(scripted_spec("MICROS = [1000, 1001, 9000]")), "MICROS", 9000).at("launches"),
      1);
  int turns = 0, last = 0;
  for (const LoggedLaunch& launch : project.launches())
    turns += std::exchange(last, launch.microseconds) != launch.microseconds;
  EXPECT_GE(turns, 7);  // The search alone makes three.
}

TEST(Tune, ABudgetBoundsTheTrials) {
  const Project project;
  const std::string spec = scripted_spec("BLOCK = '[32 * i for i in range(1, 9)]'");
  EXPECT_EQ(project.tune(spec, "--strategy random --budget 3").at("trials").as_array().size(), 3U);
  const Json whole = project.tune(spec, "--strategy exhaustive");
  EXPECT_EQ(whole.at("resumed"), 3);
  EXPECT_EQ(whole.at("trials").as_array().size(), 8U);
}

TEST(Tune, MarksAResultTimedUnderLoad) {
  Project project;
  project.use_stand_in("load=40");
  project.write("axpy.toml", scripted_spec(""));
  const Outcome outcome = project.run("tune axpy.toml --json");
  EXPECT_TRUE(ends_with(outcome, 0, {"other work was using the GPU"}));
  EXPECT_EQ(outcome.json().at("under_load"), true);
}

TEST(Tune, AFastWrongVariantIsNamedInTheTable) {
  const Project project;
  project.write("axpy.toml", scripted_spec("FAULT = [0, 6, 7]"));
  const Outcome outcome = project.run("tune axpy.toml");
  EXPECT_TRUE(ends_with(outcome, 0, {"2 of 3 configurations disagree"}));
  EXPECT_TRUE(mentions(outcome.out, {"checked against the configuration FAULT=0", "FAULT=6 BLOCK=128: y[500]",
                                     "FAULT=7 BLOCK=128: y[500] is nan"}));
}

TEST(Tune, WhenNothingSurvivesItCountsReasonsAndQuotesTheLog) {
  const Project project;
  project.write("inner/broken.cuh", "\n\n#if BROKEN\n__device__ int x = undeclared_name;\n#endif\n");
  project.write("axpy.cu", std::string("#include \"inner/broken.cuh\"\n") + kScriptedSource);
  project.write("axpy.toml", scripted_spec("BROKEN = [1, 2, 0]\nFAULT = [1]\nBLOCK = [128, 2048]"));
  EXPECT_TRUE(ends_with(project.run("tune axpy.toml"), 1,
                        {"3 over_limit", "2 compile_error", "1 crashed", "broken.cuh(4)", "undeclared_name",
                         "libnvrtc", "Stand-in", "driver CUDA 13.0"}));
  EXPECT_LE(project.sql("SELECT count(*) FROM winners"), 0);
}

}  // namespace
}  // namespace autotune::test
