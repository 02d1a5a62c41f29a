// What makes a stored winner be tuned again, and what leaves it in place.
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

class Retuning : public Safety {
 protected:
  static constexpr Shape kPositive{1024};
  static constexpr Shape kNegative{.columns = 1024, .x_offset = kNegativeStart};

  /// Whether `work` starts a worker, when it is given the planted kernel in a new session.
  bool starts_a_worker(const std::function<void(const Kernel&)>& work) {
    fs::remove(project_.path("started"));
    project_.write_script("noting-worker",
                          fmt::format("touch '{}'\nexec '{}' \"$@\"", project_.path("started").string(),
                                      (own_folder() / "autotune-worker").string()));
    Options noting = options();
    noting.worker = project_.path("noting-worker");
    work(Session(noting).kernel(project_.path("planted.toml")));
    return fs::exists(project_.path("started"));
  }

  void expect_the_winner_kept() {
    EXPECT_EQ(project_.json("explain planted.toml").at("origin"), "exact");
    EXPECT_TRUE(runs(1, load("planted", Mode::pinned), {1024}));
  }
};

TEST_P(Retuning, OtherDataAtTheSameSizesIsTunedOn) {
  plant(fastest_by(planted::kFirstInput, 0));
  const Kernel kernel = load("planted");
  EXPECT_EQ(value_in(kernel.tune_on(stream_, planted_arguments(kPositive)), "VARIANT"), 1);
  EXPECT_TRUE(runs(1, kernel, kPositive));
  EXPECT_EQ(value_in(kernel.tune_on(stream_, planted_arguments(kNegative)), "VARIANT"), 2);
  EXPECT_TRUE(runs(2, kernel, kNegative));
}

TEST_P(Retuning, ACaptureOfOtherDataAtTheSameSizesIsTuned) {
  plant(fastest_by(planted::kFirstInput, 0));
  edit("planted.toml", "name = 'x'", "name = 'x', random = [1, 2]");
  EXPECT_EQ(best_value(project_.json("tune planted.toml"), "VARIANT"), 1);
  load("planted").capture(project_.path("launch"), stream_, planted_arguments(kNegative));
  EXPECT_EQ(best_value(project_.json("tune launch"), "VARIANT"), 2);
  EXPECT_TRUE(runs(2, load("planted"), kNegative));
}

TEST_P(Retuning, AWinnerThatIsWrongOnTheCallersDataIsDropped) {
  plant(plant_with(always(planted::kLosesSigns)));
  edit("planted.toml", "name = 'x'", "name = 'x', random = [0, 1]");
  const Kernel kernel = load("planted");
  EXPECT_EQ(value_in(kernel.tune(), "VARIANT"), 1);
  kernel.tune_on(stream_, planted_arguments(kNegative));
  EXPECT_TRUE(runs(0, kernel, kNegative));
}

TEST_P(Retuning, OnlyForceTunesAProblemAgain) {
  plant(plant_with({}));
  EXPECT_TRUE(starts_a_worker([](const Kernel& kernel) { kernel.tune(); }));
  EXPECT_FALSE(starts_a_worker([](const Kernel& kernel) { kernel.tune(); }));
  EXPECT_TRUE(starts_a_worker([](const Kernel& kernel) { kernel.tune(Problem{}, Retune::force); }));
  expect_the_winner_kept();
}

TEST_P(Retuning, OnlyForceTunesTheSameDataAgain) {
  plant(plant_with({}));
  const std::vector<Arg> all = planted_arguments(kPositive);
  EXPECT_TRUE(starts_a_worker([&](const Kernel& kernel) { kernel.tune_on(stream_, all); }));
  EXPECT_FALSE(starts_a_worker([&](const Kernel& kernel) { kernel.tune_on(stream_, all); }));
  EXPECT_TRUE(
      starts_a_worker([&](const Kernel& kernel) { kernel.tune_on(stream_, all, Problem{}, Retune::force); }));
  expect_the_winner_kept();
}

TEST_P(Retuning, ACommentLosesNothing) {
  plant(plant_with({}));
  project_.json("tune planted.toml");
  for (const char* file : {"planted.cu", "planted_gpu.cuh"})
    project_.write(file, "// This moves every line down.\n" + project_.read(file));
  edit("planted.toml", "args", "# This is a remark.\nargs");
  expect_the_winner_kept();
  EXPECT_EQ(project_.json("tune planted.toml").at("cached"), true);
}

TEST_P(Retuning, AFurtherProblemToVerifyLosesNothing) {
  Plant kernel = plant_with({});
  kernel.keys = "verify = { problems = [{ columns = 77 }] }";
  plant(kernel);
  project_.json("tune planted.toml");
  edit("planted.toml", "77 }", "77 }, { columns = 1001 }");
  expect_the_winner_kept();
}

TEST_P(Retuning, AWiderSpaceResumesItsTrials) {
  project_.tune(scripted_spec("MICROS = [300, 200]"));
  const Json wider = project_.tune(scripted_spec("MICROS = [300, 200, 100]"));
  EXPECT_EQ(wider.at("resumed"), 2);
  EXPECT_EQ(wider.at("compiled"), 1);
  EXPECT_EQ(best_value(wider, "MICROS"), 100);
}

AUTOTUNE_ON_EACH_DRIVER(Retuning);

}  // namespace
}  // namespace autotune::test
