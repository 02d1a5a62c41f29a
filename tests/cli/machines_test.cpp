// Commands on machines that are shared, partitioned or under a batch system.
#include <fmt/format.h>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

class Machines : public testing::Test {
 protected:
  void SetUp() override { project_.write("axpy.toml", scripted_spec("MICROS = [200, 100]")); }

  Project project_;
};

TEST_F(Machines, TimesUnderMpsAreMarked) {
  project_.use_stand_in("mps=1");
  const Outcome outcome = project_.run("tune axpy.toml --json");
  EXPECT_TRUE(ends_with(outcome, 0, {"MPS"}));
  EXPECT_EQ(outcome.json().at("under_load"), true);
}

TEST_F(Machines, AMigInstanceIsThrottledWhenItsGpuIs) {
  project_.use_stand_in("mig=1,clock_events=64");
  EXPECT_EQ(project_.json("tune axpy.toml").at("throttled"), true);
}

TEST_F(Machines, ShardingCanBeTurnedOffAndOneShardIsNone) {
  project_.variables["SLURM_ARRAY_TASK_ID"] = "3";
  project_.variables["SLURM_ARRAY_TASK_COUNT"] = "8";
  EXPECT_TRUE(ends_with(project_.run("warm axpy.toml"), 0, {"shard 3/8", "--shard none"}));
  for (const std::string shard : {"none", "0/1"}) {
    const Json warmed = project_.json("warm axpy.toml --force --shard " + shard);
    EXPECT_EQ(warmed.at("outcome"), "tuned");
    EXPECT_EQ(warmed.at("cache").as_string(), project_.path("cache.db").string());
  }
}

TEST_F(Machines, WarmFailsBeforeItTunesWhereItCannotWrite) {
  project_.write("notes.txt", "These are no cache.");
  for (const std::string cache : {"notes.txt", "notes.txt/cache.db", "/proc/cache.db"})
    for (const std::string flags : {"", " --arch sm_90"})
      EXPECT_TRUE(ends_with(project_.run(fmt::format("warm axpy.toml --cache {}{}", cache, flags)), 3,
                            {"cannot be written", cache}));
  EXPECT_TRUE(project_.launches().empty());
  EXPECT_EQ(project_.read("notes.txt"), "These are no cache.");
}

TEST_F(Machines, AWinnerThatWasAlteredIsNoticedAndTunedAgain) {
  project_.json("tune axpy.toml");
  project_.sql("UPDATE winners SET config = replace(config, '100', '200')");
  EXPECT_TRUE(ends_with(project_.run("cache verify"), 2, {"1 damaged entry"}));
  const Outcome outcome = project_.run("tune axpy.toml --json");
  EXPECT_TRUE(ends_with(outcome, 0, {"fails its checksum"}));
  EXPECT_EQ(outcome.json().at("best").at("config").at("MICROS"), 100);
  EXPECT_EQ(project_.json("cache verify").at("ok"), true);
}

TEST_F(Machines, ComputeCapability107IsKnown) {
  project_.write("axpy.toml", "constraints = ['BLOCK * cc < 60000', 'max_shared == 227 * 1024']\n" +
                                  scripted_spec("BLOCK = [512, 1024]"));
  EXPECT_EQ(project_.json("space axpy.toml --arch sm_107").at("valid"), 1);
}

}  // namespace
}  // namespace autotune::test
