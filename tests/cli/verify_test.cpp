// `autotune verify`. The real compute-sanitizer has its tests in tests/safety/.
#include <fmt/format.h>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

class Verify : public testing::Test {
 protected:
  void SetUp() override { project_.tune(scripted_spec("MICROS = [300, 200, 100]")); }

  /// A compute-sanitizer that runs the worker, and whose racecheck objects to launches of those durations.
  void suspect(const std::string& microseconds) {
    project_.write_script("sanitizer", fmt::format(R"(tool=$2; shift 6; log={}.$$
AUTOTUNE_STAND_IN=log=$log "$@"
if [ $tool = racecheck ] && grep -qE ' ({})$' $log; then echo '========= Error: Race reported between two accesses'; fi)",
                                                   project_.path("sanitized").string(), microseconds));
    project_.variables["AUTOTUNE_SANITIZER"] = project_.path("sanitizer");
  }

  [[nodiscard]] Json chosen(const std::string& flags = "") const {
    return project_.json("explain axpy.toml " + flags).at("config").at("MICROS");
  }

  Project project_;
};

TEST_F(Verify, ARaceVetoesTheWinnerEverywhereAndTheNextFastestTakesOver) {
  suspect("100");
  const Json result = project_.json("verify axpy.toml");
  EXPECT_EQ(result.at("config").at("MICROS"), 200);
  EXPECT_TRUE(mentions(result.at("guards").at(1), {"racecheck", "Race reported"}));
  EXPECT_EQ(chosen("--problem n=77"), 200);
  EXPECT_EQ(project_.json("tune axpy.toml").at("best").at("config").at("MICROS"), 200);
  EXPECT_EQ(project_.json("tune axpy.toml --force").at("best").at("config").at("MICROS"), 200);
}

TEST_F(Verify, WarmRunsTheSanitizerOnce) {
  suspect("100");
  const Json warmed = project_.json("warm axpy.toml");
  EXPECT_EQ(warmed.at("outcome"), "verified");
  EXPECT_TRUE(mentions(warmed.at("checks"), {"memcheck", "racecheck", "synccheck"}));
  EXPECT_EQ(warmed.at("best").at("config").at("MICROS"), 200);
  EXPECT_EQ(project_.json("warm axpy.toml").at("outcome"), "cached");
}

TEST_F(Verify, ARaceThatTheDefaultSharesIsOnlyReported) {
  suspect("100|300");
  EXPECT_TRUE(ends_with(project_.run("verify axpy.toml"), 0, {"in the default configuration itself"}));
  EXPECT_EQ(chosen(), 100);
}

TEST_F(Verify, ASanitizerThatCannotRunCountsAsNoCheck) {
  project_.write_script("sanitizer", "echo '========= Error: Device not supported'");
  project_.variables["AUTOTUNE_SANITIZER"] = project_.path("sanitizer");
  const Json result = project_.json("verify axpy.toml");
  EXPECT_TRUE(mentions(result.at("notes"), {"could not run", "Device not supported"}));
  EXPECT_FALSE(mentions(result.at("checks"), {"memcheck"}));
  EXPECT_EQ(chosen(), 100);
}

TEST_F(Verify, BadInputNamesItsCause) {
  EXPECT_TRUE(ends_with(project_.run("verify axpy.toml --alignment 3"), 2, {"a power of two"}));
  EXPECT_TRUE(ends_with(project_.run("verify axpy.toml --alignment z=4"), 2, {"no buffer 'z'"}));
  EXPECT_TRUE(ends_with(project_.run("explain axpy.toml --alignment x=2"), 2, {"needs 4 bytes"}));
  EXPECT_TRUE(ends_with(project_.run("verify axpy.toml --cache new.db"), 1, {"tune it first"}));
  project_.variables["AUTOTUNE_SANITIZER"] = project_.path("absent");
  EXPECT_TRUE(ends_with(project_.run("verify axpy.toml"), 3, {"AUTOTUNE_SANITIZER", "no program"}));
}

TEST_F(Verify, ChecksHoldUnderAnotherDriverAndNotOnAnotherArchitecture) {
  project_.use_stand_in("cuda=13010,name=Other");
  EXPECT_EQ(chosen("--problem n=77"), 100);
  project_.use_stand_in("cc=86");
  EXPECT_EQ(chosen(), 300);
  project_.json("verify axpy.toml");
  EXPECT_EQ(chosen("--problem n=77"), 100);
}

}  // namespace
}  // namespace autotune::test
