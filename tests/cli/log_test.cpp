// AUTOTUNE_LOG and --verbose.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

TEST(CommandLog, SaysWhatWasLookedUpCompiledCheckedAndChosen) {
  const Project project;
  project.write("axpy.toml", scripted_spec("MICROS = [200, 100]"));
  const std::string cache = project.variables.at("AUTOTUNE_CACHE");
  EXPECT_TRUE(
      ends_with(project.run("tune axpy.toml --verbose"), 0,
                {"looked up the winner of", "miss in " + cache, "needs tuning, since the cache has no winner",
                 "compiled axpy (", "MICROS 100", "tried axpy (", "checked axpy (", ": passed",
                 "chose axpy (", "the fastest right one of 2 trials"}));
  const Outcome again = project.run("tune axpy.toml --verbose --json");
  EXPECT_TRUE(ends_with(again, 0, {"hit in " + cache, "since it is the stored winner"}));
  EXPECT_FALSE(mentions(again.err, {"compiled axpy"}));
  EXPECT_FALSE(mentions(again.out, {"autotune["}));
  EXPECT_TRUE(ends_with(project.run("explain axpy.toml --verbose --cache new.db --shared-cache " + cache), 0,
                        {"the binary of axpy", "hit in " + cache, "since it is tuned on this GPU"}));
  for (const char* command : {"kernels --verbose", "--verbose kernels", "cache list --verbose"})
    EXPECT_TRUE(ends_with(project.run(command), 0, {"running autotune"})) << command;
}

TEST(CommandLog, GoesWhereTheVariableSays) {
  Project project;
  for (const std::string setting : {"", "0", "OFF", "1", "stderr", "log.txt", "log.txt"}) {
    project.variables["AUTOTUNE_LOG"] = setting;
    EXPECT_EQ(project.run("kernels").err.empty(), setting != "1" && setting != "stderr") << setting;
  }
  EXPECT_EQ(std::ranges::count(project.read("log.txt"), '\n'), 2);
  EXPECT_FALSE(fs::exists(project.path("OFF")) || fs::exists(project.path("1")));
  project.variables["AUTOTUNE_LOG"] = "absent/log.txt";
  EXPECT_TRUE(
      ends_with(project.run("kernels"), 0, {"warning: AUTOTUNE_LOG names absent/log.txt", "No such file"}));
}

TEST(CommandLog, NeverGoesIntoACache) {
  Project project;
  project.write("axpy.toml", scripted_spec(""));
  const auto compile_with_log = [&](const std::string& log, const std::string& cache) {
    project.variables["AUTOTUNE_LOG"] = log;
    return ends_with(project.run("compile axpy.toml --cache " + cache), 0, {"it is a cache"});
  };
  EXPECT_TRUE(compile_with_log("./own.db", "own.db"));
  const std::string before = project.read("own.db");
  EXPECT_TRUE(compile_with_log("own.db-journal", "own.db"));
  EXPECT_TRUE(compile_with_log("own.db", "other.db"));
  EXPECT_EQ(project.read("own.db"), before);
  EXPECT_EQ(project.run("cache verify own.db").status, 0);
}

}  // namespace
}  // namespace autotune::test
