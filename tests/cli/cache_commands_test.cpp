#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

TEST(CacheCommands, UsageAndAMissingCache) {
  const Project project;
  EXPECT_TRUE(mentions(project.run("--help").out, {"cache export FILE"}));
  EXPECT_EQ(project.run("cache").status, 2);
  EXPECT_TRUE(mentions(project.run("help cache").out, {"cache import FILE..."}));
  EXPECT_TRUE(mentions(project.run("cache prune --help").out, {"autotune cache prune", "--older-than"}));
  EXPECT_TRUE(ends_with(project.run("cache lsit"), 2, {"'lsit'", "list"}));
  EXPECT_TRUE(ends_with(project.run("cache exprot"), 2, {"did you mean 'export'"}));
  EXPECT_TRUE(ends_with(project.run("cache import"), 2, {"needs a FILE"}));
  EXPECT_TRUE(ends_with(project.run("cache import absent.db"), 2, {"absent.db"}));
  EXPECT_TRUE(ends_with(project.run("cache export out.db"), 2, {"cache.db", "No such file"}));
  EXPECT_TRUE(ends_with(project.run("cache verify"), 2, {"cache.db", "No such file"}));
  EXPECT_TRUE(ends_with(project.run("cache prune --older-than 30"), 2, {"30d"}));
  EXPECT_TRUE(ends_with(project.run("cache prune --max-size big"), 2, {"--max-size", "big"}));
  EXPECT_TRUE(mentions(project.run("cache list").out, {"no cache"}));
  EXPECT_EQ(project.run("--json cache list").json().at("winners"), 0);
  EXPECT_EQ(project.json("cache prune").at("removed"), 0);
  EXPECT_FALSE(fs::exists(project.path("cache.db")));
}

TEST(CacheCommands, AWinnerTravelsToAnotherCache) {
  Project project;
  project.use_no_shared_cache();
  const Json tuned = project.tune(scripted_spec("MICROS = [14, 7]"));
  const Json listed = project.json("cache list axpy");
  EXPECT_EQ(listed.at("config"), tuned.at("best").at("config"));
  EXPECT_NEAR(listed.at("time_ms").as_double(), 0.007, 1e-6);
  EXPECT_TRUE(mentions(project.run("cache list").out, {"axpy", "n=1000", "MICROS=7", "2.00x", "1 winner"}));
  EXPECT_TRUE(ends_with(project.run("cache list axpi"), 2, {"did you mean 'axpy'"}));

  const Json exported = project.json("cache export file:a?b#%.db --no-sources");
  EXPECT_EQ(exported.at("binaries"), tuned.at("compiled"));
  EXPECT_TRUE(fs::exists(project.path("file:a?b#%.db")));
  const Outcome imported = project.run("cache --cache new.db import file:a?b#%.db file:a?b#%.db --json");
  EXPECT_EQ(imported.json(0), exported);
  EXPECT_EQ(imported.json(1).at("winners"), 0);
  EXPECT_EQ(project.json("tune axpy.toml --cache new.db").at("cached"), true);
  EXPECT_EQ(project.json("tune axpy.toml --cache new.db --force").at("compiled"), 0);

  project.use_stand_in("load=40,clock_events=64");
  project.json("tune axpy.toml --force");
  EXPECT_TRUE(mentions(project.run("cache list").out, {"under load", "throttled"}));
}

TEST(CacheCommands, AKernelsBinariesAreFoundByItsFunction) {
  const Project project;
  project.write("scale.toml", scripted_spec("MICROS = [14, 7]"));
  project.json("tune scale.toml");
  project.json("compile pointwise --arch sm_90");
  EXPECT_EQ(project.json("cache export out.db --kernel scale").at("binaries"), 2);
}

TEST(CacheCommands, PruneMendsWhatVerifyFinds) {
  const Project project;
  project.write("axpy.toml", scripted_spec("MICROS = [7]"));
  project.json("compile axpy.toml --arch sm_80,sm_90");
  project.sql("UPDATE binaries SET image = x'00' WHERE target = 'sm_80'");
  const Outcome verified = project.run("cache verify cache.db --json");
  EXPECT_TRUE(ends_with(verified, 2, {"1 damaged binary", "cache prune"}));
  EXPECT_EQ(verified.json().at("ok"), false);
  EXPECT_TRUE(ends_with(project.run("cache export out.db"), 0, {"left out 1 entry"}));
  EXPECT_TRUE(mentions(project.run("cache prune --dry-run").out, {"would remove 1 binary"}));
  EXPECT_EQ(project.json("cache prune --older-than 1h").at("removed"), 1);
  EXPECT_EQ(project.json("cache verify").at("binaries"), 1);
  project.sql("UPDATE binaries SET last_used = last_used - 2 * 86400");
  EXPECT_EQ(project.json("cache prune --older-than 3d").at("unused"), 0);
  EXPECT_EQ(project.json("cache prune --older-than 1d").at("unused"), 1);
}

}  // namespace
}  // namespace autotune::test
