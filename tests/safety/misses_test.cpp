// A launch that gets no winner can be counted, called back or made an error.
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

/// Its kernel is tuned at 1024, so that no check reaches kMostElements.
class MissedLaunches : public Safety {
 protected:
  void SetUp() override {
    Safety::SetUp();
    if (!driver_) return;
    plant(plant_with({}));
    project_.json("tune planted.toml");
  }
};

TEST_P(MissedLaunches, EachIsCountedInEveryModeThatDoesNotTune) {
  for (const Mode mode : {Mode::best_known, Mode::pinned}) {
    const Kernel kernel = load("planted", mode);
    EXPECT_TRUE(runs(1, kernel, {1024}));
    EXPECT_EQ(kernel.misses(), 0U);
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(runs(0, kernel, {kMostElements}));
    EXPECT_TRUE(runs(1, kernel, {1024}));
    EXPECT_EQ(kernel.misses(), 3U);
  }
}

TEST_P(MissedLaunches, OneWithoutEvidenceWarnsOnce) {
  const Kernel kernel = load("planted");
  EXPECT_TRUE(runs(1, kernel, {1024}));
  EXPECT_EQ(warnings(), std::vector<std::string>());
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(runs(0, kernel, {kMostElements}));
  EXPECT_EQ(warnings().size(), 1U) << testing::PrintToString(warnings());
}

TEST_P(MissedLaunches, TheCallbackIsToldWhatMissedAndWhy) {
  std::vector<Miss> told;
  Session session(options(Mode::pinned));
  session.on_miss([&](const Miss& miss) { told.push_back(miss); });
  const Kernel kernel = session.kernel(project_.path("planted.toml"));
  EXPECT_TRUE(runs(1, kernel, {1024}));
  EXPECT_TRUE(told.empty());
  EXPECT_TRUE(runs(0, kernel, {kMostElements}));
  ASSERT_EQ(told.size(), 1U);
  EXPECT_TRUE(mentions(told[0].kernel, {"planted"}));
  EXPECT_EQ(told[0].problem, (Problem{{"columns", kMostElements}}));
  EXPECT_NE(told[0].reason, "");
}

TEST_P(MissedLaunches, StrictModeRefusesEachAndLaunchesNothing) {
  const Kernel kernel = load("planted", Mode::strict);
  float* y = upload(Floats(kMostElements, 41));
  int* identity = upload(std::vector<int>{-1});
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(refused([&] { kernel(stream_, kMostElements, input(), y, identity); }, "planted",
                        Error::Kind::no_configuration));
  EXPECT_EQ(download(identity, 1)[0], -1);
  EXPECT_TRUE(runs(1, kernel, {1024}));
}

TEST_P(MissedLaunches, StrictModeNoticesAnEditThatLosesTheWinner) {
  edit("planted.cu", "run_on_gpu(", "if (columns > 0) run_on_gpu(");
  const Kernel kernel = load("planted", Mode::strict);
  EXPECT_TRUE(refused([&] { launch(kernel, {1024}); }, "planted", Error::Kind::no_configuration));
}

AUTOTUNE_ON_EACH_DRIVER(MissedLaunches);

}  // namespace
}  // namespace autotune::test
