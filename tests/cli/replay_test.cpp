// Recorded measurements on the command line: replay, and the priors of tune.
#include <boost/json/array.hpp>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

constexpr const char* kRecorded = "A,time_ms,status\n1,4,ok\n2,,launch_failed\n3,2,ok\n4,1,ok\n";

TEST(Replay, AFailureCostsAnEvaluationAndScoresNothing) {
  const Project project;
  project.write("r.csv", kRecorded);
  const Json one = project.json("replay r.csv --strategy random --budget 1 --seeds 64");
  std::map<double, int> counts;
  double sum = 0;
  for (const Json& score : one.at("score_by_seed").as_array()) {
    ++counts[score.as_double()];
    sum += score.as_double();
  }
  EXPECT_EQ(counts[0] + counts[0.25] + counts[0.5] + counts[1], 64);
  EXPECT_GT(counts[0], 0);
  EXPECT_NEAR(one.at("score").as_double(), sum / 64, 1e-12);

  const Json all = project.json("replay r.csv --strategy random --seeds 64");
  EXPECT_EQ(all.at("score"), 1.0);
  EXPECT_EQ(all.at("score_by_budget").at("1"), one.at("score"));
  EXPECT_EQ(all.at("budget"), 100);
  EXPECT_EQ(all.at("failed"), 1);
  EXPECT_TRUE(mentions(project.run("replay r.csv").out, {"4 configurations", "Score 1.000", "10 seeds"}));
}

TEST(Replay, ASeedRepeatsItsSearch) {
  const Project project;
  project.write("r.csv", kRecorded);
  const std::string command = "replay r.csv --strategy random --budget 1 ";
  const auto all = project.json(command + "--seeds 20").at("score_by_seed").as_array();
  EXPECT_EQ(project.json(command + "--seeds 15 --seed 5").at("score_by_seed").as_array(),
            boost::json::array(all.begin() + 5, all.end()));
}

TEST(Replay, WithJobsItPlaysAgainstAClock) {
  const Project project;
  project.write("r.csv", "A,time_ms,compile_ms\n1,0.004,1000\n2,,3000\n3,0.002,2000\n");
  const Json one = project.json("replay r.csv --jobs 1"), many = project.json("replay r.csv --jobs 16");
  EXPECT_NEAR(one.at("seconds").as_double(), 6, 0.01);
  EXPECT_NEAR(many.at("seconds").as_double(), 3, 0.01);
  EXPECT_EQ(many.at("score"), 1.0);
  EXPECT_EQ(many.at("score_by_seed").as_array().size(), 10U);
  EXPECT_TRUE(mentions(project.run("replay r.csv --jobs 16").out, {"3.00 s of simulated time"}));
  EXPECT_TRUE(project.json("replay r.csv").at("seconds").is_null());
  EXPECT_TRUE(ends_with(project.run("replay r.csv --jobs 16 --budget 2"), 0, {"--jobs has no effect"}));
  EXPECT_TRUE(ends_with(project.run("replay r.csv --jobs 0"), 2, {"--jobs 0"}));
}

TEST(Replay, BadInputIsRefused) {
  const Project project;
  project.write("r.csv", kRecorded);
  project.write("none.csv", "A,time_ms\n1,\n");
  EXPECT_TRUE(ends_with(project.run("replay r.csv --budget 30s"), 2, {"count of trials"}));
  EXPECT_TRUE(ends_with(project.run("replay r.csv --seeds 0"), 2, {"--seeds 0"}));
  EXPECT_TRUE(ends_with(project.run("replay r.csv --prior absent.csv"), 2, {"absent.csv: cannot read"}));
  EXPECT_TRUE(ends_with(project.run("replay none.csv"), 2, {"no best to find"}));
}

TEST(Priors, TuneTakesFilesAndOtherTunings) {
  const Project project;
  const std::string spec = scripted_spec("MICROS = [200, 100]");
  const Json first = project.tune(spec);
  EXPECT_EQ(first.at("priors"), 0);
  EXPECT_EQ(project.tune(spec, "--force").at("priors"), 0);
  EXPECT_EQ(project.tune(spec, "--problem n=2000").at("priors"), 1);

  project.write("first.json", boost::json::serialize(first));
  project.write("r.csv", kRecorded);
  const Outcome outcome = project.run("tune axpy.toml --force --prior first.json --prior r.csv");
  EXPECT_TRUE(ends_with(outcome, 0, {"r.csv: not used as a prior"}));
  EXPECT_TRUE(mentions(outcome.out, {"from 2 priors"}));
  EXPECT_EQ(project.json("replay first.json --prior first.json").at("priors"), 1);
  EXPECT_TRUE(ends_with(project.run("replay r.csv --strategy random --prior r.csv"), 0, {"no effect"}));
}

}  // namespace
}  // namespace autotune::test
