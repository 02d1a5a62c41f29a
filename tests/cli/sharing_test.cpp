// Several runs on one cache, and several caches under one run.
#include <csignal>
#include <list>
#include <thread>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

/// The sum of `field`, a number or a truth, over `count` runs that start together and must all succeed.
std::int64_t total_of(const Project& project, int count, const std::vector<std::string>& arguments,
                      const char* field) {
  std::vector<std::string> command{own_folder() / "autotune"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::list<Process> runs;
  for (int run = 0; run < count; ++run) runs.emplace_back(command, project.path(""), project.variables);
  std::int64_t total = 0;
  for (Process& run : runs) {
    const Outcome outcome = run.wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.err.find("cache"), std::string::npos) << outcome.err;
    const Json value = outcome.json().at(field);
    total += value.is_bool() ? static_cast<std::int64_t>(value.as_bool()) : value.as_int64();
  }
  return total;
}

TEST(Sharing, ThirtyTwoColdRunsCompileEachBinaryOnce) {
  const Project project;
  project.write("axpy.toml", scripted_spec("MICROS = [100, 200, 300, 400]"));
  EXPECT_EQ(
      total_of(project, 32, {"compile", "axpy.toml", "--all", "--arch=sm_90", "-j1", "--json"}, "compiled"),
      4);
  EXPECT_EQ(project.sql("SELECT count(*) FROM binaries"), 4);
}

TEST(Sharing, OneOfSixteenColdRunsTunes) {
  const Project project;
  project.write("axpy.toml", scripted_spec("MICROS = [200, 100]"));
  EXPECT_EQ(total_of(project, 16, {"tune", "axpy.toml", "--json"}, "cached"), 15);
}

TEST(Sharing, ASuccessorResumesTheTuningOfAKilledRun) {
  const Project project;
  project.write("axpy.toml", scripted_spec("FAULT = [0, 8]"));
  Process holder = project.start("tune axpy.toml --timeout 60s");
  for (int polls = 0; project.launches().empty() || project.sql("SELECT count(*) FROM measurements") != 1;
       ++polls) {
    ASSERT_LT(polls, 3000);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  Process successor = project.start("tune axpy.toml --json");
  holder.signal(SIGKILL);
  const Json result = successor.wait().json();
  EXPECT_EQ(result.at("cached"), false);
  EXPECT_GE(result.at("resumed").as_int64(), 1);
}

TEST(Sharing, ASharedCacheAnswersByFlagOrVariable) {
  Project project;
  const std::string spec = scripted_spec("");
  project.tune(spec, "--cache site.db");
  const Outcome outcome =
      project.run("tune axpy.toml --json --shared-cache absent.db --shared-cache site.db");
  EXPECT_TRUE(ends_with(outcome, 0, {"cannot read the cache", "absent.db"}));
  EXPECT_EQ(outcome.json().at("cached"), true);
  project.variables["AUTOTUNE_SHARED_CACHES"] = "absent.db:site.db";
  EXPECT_EQ(project.tune(spec).at("cached"), true);
  EXPECT_TRUE(mentions(project.run("doctor").out, {"cannot read the cache", "absent.db"}));
}

TEST(Sharing, TrialsThatAreResumedFromASharedCacheAreKept) {
  const Project project;
  const std::string spec = scripted_spec("MICROS = [300, 200, 100]");
  project.tune(spec, "--cache site.db --budget 2");
  EXPECT_EQ(project.tune(spec, "--shared-cache site.db --strategy exhaustive").at("resumed"), 2);
  EXPECT_EQ(project.tune(spec).at("trials").as_array().size(), 3U);
}

TEST(Sharing, TheLimitComesFromTheEnvironment) {
  Project project;
  project.write("axpy.toml", scripted_spec(""));
  project.variables["AUTOTUNE_CACHE_LIMIT"] = "lots";
  EXPECT_TRUE(ends_with(project.run("tune axpy.toml"), 2, {"AUTOTUNE_CACHE_LIMIT", "'lots'", "500M"}));
  project.variables["AUTOTUNE_CACHE_LIMIT"] = "0";
  project.json("tune axpy.toml");
  EXPECT_EQ(project.sql("SELECT count(*) FROM binaries"), 0);
  EXPECT_EQ(project.sql("SELECT count(*) FROM winners"), 1);
}

}  // namespace
}  // namespace autotune::test
