// Checks that come after tuning widen a guard, or veto a winner.
#include "base/text.hpp"
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

/// It is in the class of the tuned size, but 256 times as large, which no probe is.
constexpr Shape kFar{262'144};
constexpr Shape kOverlapping{.columns = 1024, .in_place = true};

class Widening : public Safety {
 protected:
  /// Tunes at 1024 a kernel whose sizes are all one class, so that a launch at kFar lacks only evidence.
  void tune_with(const PlantedVariant& fast) {
    Plant kernel = plant_with(fast);
    kernel.keys = "dispatch = { columns = [1_000_000] }";
    plant(kernel);
    tuned_ = project_.json("tune planted.toml");
    EXPECT_EQ(best_value(tuned_, "VARIANT"), 1);
  }

  void expect_nothing_timed_since() const {
    const Json again = project_.json("tune planted.toml");
    EXPECT_EQ(again.at("cached"), true);
    EXPECT_EQ(again.at("best").at("launches"), tuned_.at("best").at("launches"));
    const std::vector<std::string> lines = split(attempt("cache list").out, "\n");
    const auto is_winner = [](const std::string& line) { return mentions(line, {R"("type":"winner")"}); };
    EXPECT_EQ(std::count_if(lines.begin(), lines.end(), is_winner), 1);
  }

  static PlantedVariant right_up_to(int columns) {
    return {{{{planted::kAtMost, planted::kColumns, columns}}}};
  }

  Json tuned_;
};

TEST_P(Widening, TheVerifyCommandAddsASizeAndTimesNothing) {
  tune_with({});
  EXPECT_TRUE(runs(0, load("planted", Mode::pinned), kFar));
  const Json verified = project_.json(fmt::format("verify planted.toml --problem columns={}", kFar.columns));
  EXPECT_EQ(verified.at("config").at("VARIANT"), 1);
  EXPECT_TRUE(mentions(verified.at("checks"), {"outputs"}));
  EXPECT_FALSE(mentions(verified.at("checks"), {"memcheck"}));
  EXPECT_EQ(verified.at("guards").at(0).at("config"), verified.at("config"));
  EXPECT_TRUE(runs(1, load("planted", Mode::pinned), kFar));
  expect_nothing_timed_since();
}

TEST_P(Widening, TheLibraryVerifiesToo) {
  tune_with({{{{planted::kMultipleOf, planted::kColumns, 4}, "VEC"}}});
  const Kernel kernel = load("planted");
  EXPECT_TRUE(runs(0, kernel, kFar));
  const Verification verified = kernel.verify({{"columns", kFar.columns}});
  EXPECT_EQ(value_in(verified.choice, "VARIANT"), 1);
  EXPECT_TRUE(any_mentions(verified.checks, "outputs"));
  EXPECT_TRUE(any_mentions(verified.lessons, "columns"));
  EXPECT_TRUE(runs(1, kernel, kFar));
  EXPECT_TRUE(runs(0, kernel, {kFar.columns - 1}));
  expect_nothing_timed_since();
}

TEST_P(Widening, TuneModeChecksTheWinnerOnTheLaunchsOwnData) {
  tune_with({});
  EXPECT_TRUE(runs(0, load("planted", Mode::pinned), kFar));
  EXPECT_TRUE(runs(1, load("planted", Mode::tune), kFar));
  EXPECT_TRUE(runs(1, load("planted", Mode::pinned), kFar));
  expect_nothing_timed_since();
}

TEST_P(Widening, TuneModeRunsTheDefaultWhereThatCheckFails) {
  tune_with(right_up_to(100'000));
  const Kernel kernel = load("planted", Mode::tune);
  EXPECT_TRUE(runs(0, kernel, kFar));
  EXPECT_TRUE(runs(1, kernel, {1024}));
}

TEST_P(Widening, BackgroundModeChecksMeanwhile) {
  tune_with({});
  const Session session(options(Mode::background));
  const Kernel kernel = session.kernel(project_.path("planted.toml"));
  EXPECT_TRUE(runs(0, kernel, kFar));
  session.wait();
  EXPECT_TRUE(runs(1, kernel, kFar));
}

TEST_P(Widening, WarmChecksARecordedMiss) {
  tune_with({});
  EXPECT_TRUE(runs(0, load("planted"), kFar));
  project_.json("warm");
  EXPECT_TRUE(runs(1, load("planted", Mode::pinned), kFar));
}

TEST_P(Widening, APassOnSeparateBuffersDoesNotCoverALaunchInPlace) {
  tune_with({{{{planted::kAtMost, planted::kInPlace, 0}}}, planted::kMiscalculates});
  for (const Mode mode : {Mode::best_known, Mode::tune}) {
    const Kernel kernel = load("planted", mode);
    EXPECT_TRUE(runs(0, kernel, kOverlapping));
    EXPECT_TRUE(runs(1, kernel, {1024}));
  }
}

TEST_P(Widening, ALaunchInPlaceGetsTheWinnerAfterAPassOfItsOwn) {
  tune_with({});
  EXPECT_TRUE(runs(1, load("planted", Mode::tune), kOverlapping));
  EXPECT_TRUE(runs(1, load("planted", Mode::pinned), kOverlapping));
}

AUTOTUNE_ON_EACH_DRIVER(Widening);

class Sanitizing : public SafetyOnAGpu {
 protected:
  void SetUp() override {
    SafetyOnAGpu::SetUp();
    if (!driver_) return;
    if (!installed()) GTEST_SKIP() << "compute-sanitizer is not installed";
    set_variable("AUTOTUNE_SANITIZER", project_.variables["AUTOTUNE_SANITIZER"] = "");
  }

  static bool installed() {
    const char* path = std::getenv("PATH");
    std::vector<std::string> folders = split(path != nullptr ? path : "", ":");
    folders.emplace_back("/usr/local/cuda/bin");
    return std::any_of(folders.begin(), folders.end(), [](const std::string& folder) {
      return fs::exists(fs::path(folder) / "compute-sanitizer");
    });
  }
};

TEST_P(Sanitizing, VerifyVetoesAWinnerThatLacksABarrier) {
  if (best_value(project_.json("tune race.toml"), "SYNC") == 1)
    GTEST_SKIP() << "the race showed while tuning";
  EXPECT_EQ(project_.json("verify race.toml").at("config").at("SYNC"), 1);
  EXPECT_EQ(value_in(load("race").lookup(), "SYNC"), 1);
}

TEST_P(Sanitizing, WarmVetoesAWinnerThatLacksABarrier) {
  project_.json("warm race.toml");
  EXPECT_EQ(value_in(load("race").lookup(), "SYNC"), 1);
}

TEST_P(Sanitizing, AResultSaysWhichChecksTheWinnerHasHad) {
  plant(plant_with({}));
  EXPECT_FALSE(mentions(project_.json("tune planted.toml").at("checks"), {"memcheck"}));
  for (const std::string command : {"verify", "tune"})
    EXPECT_TRUE(mentions(project_.json(command + " planted.toml").at("checks"),
                         {"outputs", "probes", "memcheck", "racecheck", "synccheck"}));
  EXPECT_TRUE(runs(1, load("planted"), {1024}));
}

AUTOTUNE_ON_EACH_DRIVER(Sanitizing);

}  // namespace
}  // namespace autotune::test
