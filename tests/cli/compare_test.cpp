// `autotune compare` and `autotune run`.
#include <fmt/format.h>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

class Compare : public testing::Test {
 protected:
  void SetUp() override {
    for (const auto& [name, micros] :
         {std::pair("old", "200"), std::pair("slower", "210"), std::pair("near", "202")})
      project_.write(std::string(name) + ".toml",
                     scripted_spec("BLOCK = [128, 64]", std::string("[constants]\nMICROS = ") + micros));
  }

  Project project_;
};

TEST_F(Compare, TwoSpecsAreTunedAndTimedInTurn) {
  const Outcome worse =
      project_.run("compare old.toml slower.toml --problem n=64 --problem n=500 --output page.html");
  EXPECT_EQ(worse.status, 1);
  EXPECT_TRUE(mentions(worse.out, {"n=64", "n=500", "+5.0%", "2 worse"}));
  EXPECT_TRUE(mentions(project_.read("page.html"), {"\"verdict\":\"worse\""}));
  const Json better = project_.json("compare slower.toml old.toml --objective graph");
  EXPECT_EQ(better.at("verdict"), "better");
  EXPECT_NEAR(better.at("change").to_number<double>(), 200.0 / 210 - 1, 1e-3);
  EXPECT_EQ(project_.json("compare old.toml near.toml").at("verdict"), "same");
  EXPECT_EQ(project_.run("compare old.toml near.toml --threshold 0.5%").status, 1);
}

TEST_F(Compare, ASpecMayHaveAnyName) {
  project_.write("old.toml.orig", project_.read("old.toml"));
  EXPECT_TRUE(mentions(project_.run("compare old.toml.orig slower.toml").out, {"\n1 worse."}));
}

TEST_F(Compare, ResultsAndCachesNeedNoGpu) {
  project_.json("tune old.toml --output old.json --cache old.db");
  project_.json("tune old.toml --output old.csv --cache old.db");
  project_.write("new.json",
                 project_.run("tune slower.toml --json --cache new.db --problem n=1000 --problem n=8").out);
  project_.variables["AUTOTUNE_DRIVER"] = "/nonexistent";
  for (const std::string before : {"old.json", "old.csv", "old.db"})
    for (const std::string after : {"new.json", "new.db"}) {
      const Outcome outcome = project_.run(fmt::format("compare {} {}", before, after));
      EXPECT_EQ(outcome.status, 1) << outcome.err;
      EXPECT_TRUE(mentions(outcome.out, {"+5.0% +-1.5%", "1 worse, 1 added"})) << before << " " << after;
    }
  EXPECT_EQ(project_.json("compare old.db old.json").at("verdict"), "same");
}

TEST_F(Compare, ASpecIsTunedAtTheProblemsOfTheResults) {
  EXPECT_EQ(project_.run("tune old.toml --problem n=64 --problem n=500 --output old.csv").status, 0);
  EXPECT_TRUE(mentions(project_.run("compare old.csv slower.toml").out, {"\n2 worse."}));
}

TEST_F(Compare, AVersionInWhichNothingWorksFails) {
  project_.write("broken.toml", scripted_spec("FAULT = [5]", "[verify]\nreference = 'axpy_reference'\n"));
  const Outcome outcome = project_.run("compare old.toml broken.toml");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(mentions(outcome.out, {"1 broken"}));
  const std::string together = " --problem n=64 --problem n=500 --objective loss=3%";
  EXPECT_TRUE(mentions(project_.run("compare old.toml broken.toml" + together).out, {"2 broken"}));
  EXPECT_EQ(project_.run("compare broken.toml old.toml" + together).status, 0);
}

TEST_F(Compare, TheLastVersionInACacheCountsEvenIfNothingWorkedInIt) {
  const auto tune = [&](const std::string& constants) {
    project_.write("k.toml",
                   scripted_spec("", "[verify]\nreference = 'axpy_reference'\n[constants]\n" + constants));
    return project_.run("tune k.toml --objective versus=error --cache all.db").status;
  };
  const auto verdict = [&] {
    project_.json("cache export --cache all.db new.db --force");
    return project_.run("compare old.db new.db").out;
  };
  ASSERT_EQ(tune("MICROS = 100"), 0);
  project_.json("cache export --cache all.db old.db");
  ASSERT_EQ(tune("FAULT = 5"), 1);
  EXPECT_TRUE(mentions(verdict(), {"\n1 broken.", "versus=error"}));
  ASSERT_EQ(tune("MICROS = 50"), 0);
  EXPECT_TRUE(mentions(verdict(), {"\n1 better."}));
}

TEST_F(Compare, AVersionThatComesBackIsTheLastOne) {
  const auto tune = [&](const std::string& version, const std::string& flags = "") {
    project_.write("k.toml", project_.read(version + ".toml"));
    EXPECT_EQ(project_.run("tune k.toml " + flags).status, 0);
  };
  const auto verdict = [&] { return project_.run("compare base.db cache.db").out; };
  tune("old", "--problem n=1000 --problem n=64");
  project_.json("cache export base.db");
  tune("slower");
  EXPECT_TRUE(mentions(verdict(), {"\n1 same, 1 worse."}));
  tune("old");
  EXPECT_TRUE(mentions(verdict(), {"\n2 same."}));
  tune("slower");
  EXPECT_TRUE(
      ends_with(project_.run("compare base.db cache.db"), 1, {"the second side has several versions"}));
}

TEST_F(Compare, AFailedChoiceForManyProblemsIsWrittenToo) {
  project_.write("broken.toml", scripted_spec("FAULT = [5]", "[verify]\nreference = 'axpy_reference'\n"));
  const std::string together = " --problem n=640 --problem n=1000 --objective loss=3% --output ";
  ASSERT_EQ(project_.run("tune old.toml" + together + "old.json").status, 0);
  for (const std::string file : {"new.json", "new.csv"}) {
    EXPECT_EQ(project_.run(fmt::format("tune broken.toml{}{}", together, file)).status, 1);
    EXPECT_TRUE(mentions(project_.read(file), {"y[320]"})) << file;
    const Outcome outcome = project_.run("compare old.json " + file);
    EXPECT_EQ(outcome.status, 1) << outcome.err;
    EXPECT_TRUE(mentions(outcome.out, {"broken"})) << file;
  }
}

TEST_F(Compare, AnEarlierVersionDoesNotStandInForOneThatMeetsNoLimit) {
  const auto tune = [&](const std::string& fault) {
    project_.write(
        "k.toml",
        replaced(scripted_spec("", "[verify]\nreference = 'axpy_reference'\n[constants]\nFAULT = " + fault),
                 "access = \"inout\"", "access = \"inout\", mismatches = 0.01"));
    return project_.run("tune k.toml --objective versus=error,at_most=1e-6 --cache all.db").status;
  };
  ASSERT_EQ(tune("0"), 0);
  project_.json("cache export --cache all.db old.db");
  ASSERT_EQ(tune("5"), 1);
  EXPECT_TRUE(mentions(project_.run("compare old.db all.db").out, {"\n1 broken."}));
}

TEST_F(Compare, OtherConstantsAreNoOtherVersion) {
  project_.json("tune old.toml --set MICROS=50 --cache all.db");
  project_.json("tune old.toml --set MICROS=200 --cache all.db");  // That is the spec's own value.
  project_.json("cache export --cache all.db old.db");
  project_.json("tune old.toml --force --cache all.db");
  project_.json("tune old.toml --set MICROS=50 --force --cache all.db --output fast.csv");
  EXPECT_TRUE(mentions(project_.run("compare old.db all.db").out, {"set MICROS=50", "\n2 same."}));
  EXPECT_TRUE(mentions(project_.run("compare old.db fast.csv").out, {"\n1 same, 1 removed."}));
}

TEST_F(Compare, AVersionThatWasNotCheckedHasNoWinner) {
  project_.write("idle.toml", replaced(scripted_spec("MICROS = [10]"), "value = 2.5", "value = 0.0"));
  project_.json("tune idle.toml --output idle.csv");
  for (const std::string idle : {"idle.toml", "idle.csv"})
    EXPECT_TRUE(mentions(project_.run("compare old.toml " + idle).out, {"\n1 broken."})) << idle;
}

TEST_F(Compare, ResultsAreTheSameAsThemselvesInAnyForm) {
  for (const std::string file : {"old.json", "old.csv"})
    ASSERT_EQ(project_.run("tune old.toml --tag sparse --problem n=0 --problem n=64 --output " + file).status,
              0);
  const std::string table = project_.read("old.csv");
  project_.write("plain.csv", replaced(table, "winner default", ""));
  for (const std::string other : {"old.json", "old.csv", "plain.csv", "old.toml --tag sparse"})
    EXPECT_EQ(project_.json("compare old.json " + other).at("verdict"), "same") << other;
  EXPECT_TRUE(ends_with(project_.run("compare old.csv old.toml"), 2, {"with --tag sparse", "n=1000"}));
  project_.write("odd.csv", replaced(table, "winner default", "best"));
  EXPECT_TRUE(ends_with(project_.run("compare old.json odd.csv"), 2, {"the role 'best' is unknown"}));
}

TEST_F(Compare, WhatCannotBeComparedIsRefused) {
  project_.json("tune old.toml --output old.json");
  project_.json("tune old.toml --objective warm --output warm.json");
  EXPECT_TRUE(ends_with(project_.run("compare old.json warm.json"), 2, {"no problem in common"}));
  EXPECT_TRUE(ends_with(project_.run("compare old.json"), 2, {"two specs"}));
  EXPECT_TRUE(ends_with(project_.run("compare old.json gone.json"), 2, {"gone.json"}));
  EXPECT_TRUE(
      ends_with(project_.run("compare old.json old.json --threshold 5"), 2, {"--threshold", "share"}));
  for (const std::string flag : {"--problem n=1", "--device 7", "--force"})
    EXPECT_TRUE(ends_with(project_.run("compare old.json old.json " + flag), 2, {"applies to a spec"}));
  EXPECT_TRUE(ends_with(project_.run("compare old.toml old.toml --kernel k"), 2, {"--kernel applies to"}));
}

TEST(Run, LaunchesOneConfigurationAndNothingElse) {
  Project project;
  project.tune(scripted_spec("MICROS = [300, 200, 100]\nFAULT = [0, 2]"));
  const auto launched = [&](const std::string& flags) {
    const std::size_t before = project.launches().size();
    EXPECT_EQ(project.json("run axpy.toml " + flags).at("status"), "ok");
    std::vector<int> times;
    for (const LoggedLaunch& launch : project.launches()) times.push_back(launch.microseconds);
    return std::vector(times.begin() + static_cast<std::ptrdiff_t>(before), times.end());
  };
  EXPECT_EQ(launched(""), std::vector{100});
  EXPECT_EQ(launched("--config MICROS=200 --launches 3"), (std::vector{200, 200, 200}));
  EXPECT_TRUE(
      ends_with(project.run("run axpy.toml --config FAULT=2"), 1, {"MICROS=300 FAULT=2", "past the end"}));
  EXPECT_TRUE(ends_with(project.run("run axpy.toml --config MICROS=7"), 2, {"MICROS cannot be 7"}));
}

TEST(Run, ChangesTheNearestValidDefault) {
  const Project project;
  project.write("axpy.toml",
                "constraints = ['MICROS < 300']\n" + scripted_spec("MICROS = [300, 200]\nBLOCK = [128, 64]"));
  EXPECT_TRUE(mentions(project.run("run axpy.toml --config BLOCK=64").out, {"MICROS=200 BLOCK=64"}));
  EXPECT_TRUE(ends_with(project.run("run axpy.toml --config MICROS=300"), 2, {"breaks this constraint"}));
}

}  // namespace
}  // namespace autotune::test
