// What tune leaves undone to be quick, and the trace that shows where its time goes.
#include <boost/json/parse.hpp>
#include <set>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

TEST(Speed, AVariantWithTheCodeAndTheLaunchOfAnotherIsNotTimedAgain) {
  const Project project;
  const Json result =
      project.tune(scripted_spec("BLOCK = [128, 64]\nMICROS = [200, 100]\nUNUSED = [1, 2, 3]"));
  std::multiset<std::pair<std::int64_t, std::int64_t>> launched;
  for (const Json& trial : result.at("trials").as_array()) {
    const Json& config = trial.at("config");
    EXPECT_NEAR(trial.at("time_ms").to_number<double>(), 1e-3 * config.at("MICROS").to_number<double>(),
                1e-3);
    // A twin that is first in the space runs in the finals, or beside them as the default.
    if (trial.at("launches") != 0 && config.at("UNUSED") != 1)
      launched.emplace(config.at("BLOCK").as_int64(), config.at("MICROS").as_int64());
  }
  EXPECT_EQ(result.at("trials").as_array().size(), 12U);
  for (const auto& kind : launched) EXPECT_EQ(launched.count(kind), 1U);
  EXPECT_EQ(result.at("best").at("config").at("MICROS"), 100);
  EXPECT_EQ(result.at("best").at("config").at("UNUSED"), 1);
}

TEST(Speed, TheTwinsOfAFinalistThatFailsAtAnotherSizeAreJudgedByThemselves) {
  const Project project;
  const Json result = project.tune(scripted_spec("FAULT = [0, 4]\nONLY_AT = [5000]\nUNUSED = [1, 2, 3]",
                                                 "[verify]\nproblems = [{ n = 5000 }]"));
  for (const Json& trial : result.at("trials").as_array())
    EXPECT_EQ(trial.at("status"), trial.at("config").at("FAULT") == 0 ? "ok" : "wrong_result");
}

TEST(Speed, OneCompilerGoesOnAfterADefaultThatCannotLaunch) {
  const Json result = Project().tune(scripted_spec("BLOCK = [2048, 128, 256]"), "--jobs 1");
  EXPECT_EQ(result.at("trials").as_array().size(), 3U);
}

TEST(Speed, TheSearchEndsOnceTheBytesShowTheMemorysLimit) {
  // The stand-in's memory moves 1 GB/s, so these bytes take 1,000 us.
  const std::string spec =
      replaced(scripted_spec("MICROS = [1050]\nBLOCK = 'range(32, 1025, 8)'"), "n = 1000", "n = 125000");
  const auto trials = [&](const std::string& head) {
    return Project().tune(head + spec).at("trials").as_array().size();
  };
  EXPECT_GE(trials("bytes = '4 * n'\n"), 12U);
  EXPECT_LT(trials("bytes = '8 * n'\n"), 12U);
}

TEST(Speed, TheTraceShowsEachStageCompileAndLaunch) {
  const Project project;
  // With so many jobs, the worker's own kernels are compiled in parts.
  project.tune(scripted_spec("MICROS = [200, 100]"), "--trace t.json --jobs 8");
  std::set<std::string> names;
  std::map<std::int64_t, std::int64_t> row_ends;
  const Json trace = boost::json::parse(project.read("t.json"));
  for (const Json& event : trace.at("traceEvents").as_array()) {
    if (event.at("ph") != "X") continue;
    names.emplace(event.at("name").as_string());
    std::int64_t& end = row_ends[event.at("tid").as_int64()];
    EXPECT_GE(event.at("ts").as_int64(), end) << "work in one row must not overlap";
    end = event.at("ts").as_int64() + event.at("dur").as_int64();
  }
  for (const char* name :
       {"start the driver", "search", "finals", "probes", "MICROS=100 BLOCK=128", "run a variant"})
    EXPECT_TRUE(names.contains(name)) << name;
}

TEST(Speed, TheTraceReplacesNoFileThatIsInUse) {
  const Project project;
  project.write("axpy.toml", scripted_spec("MICROS = [200]"));
  EXPECT_TRUE(ends_with(project.run("tune axpy.toml --trace axpy.cu"), 2, {"--trace", "in use"}));
  EXPECT_TRUE(
      ends_with(project.run("tune axpy.toml --trace a.json --output a.json"), 2, {"--trace", "in use"}));
  EXPECT_TRUE(ends_with(project.run("tune axpy.toml --trace none/t.json"), 2, {"none"}));
  EXPECT_EQ(project.read("axpy.cu"), kScriptedSource);
}

}  // namespace
}  // namespace autotune::test
