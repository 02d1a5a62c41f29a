// What happens to a run from outside is never a variant's verdict, and loses nothing.
#include <csignal>
#include <thread>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

constexpr int kFastest = 60'000;

class Accidents : public testing::Test {
 protected:
  void SetUp() override {
    project_.use_stand_in("spans=" +
                          project_.path("spans").string());  // So that launches really take their time.
    project_.write("axpy.toml",
                   scripted_spec("MICROS = [90000, 60000, 80000]", "[verify]\nconstraints_complete = true"));
  }

  /// Returns the worker that has just started a launch of `microseconds`.
  [[nodiscard]] pid_t await_launch(int microseconds, pid_t other_than = 0) const {
    for (int polls = 0; polls < 30'000; ++polls) {
      const std::vector<LoggedLaunch> launches = project_.launches();
      if (!launches.empty() && launches.back().microseconds == microseconds &&
          launches.back().pid != other_than)
        return launches.back().pid;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    throw std::runtime_error("the launch never came");
  }

  static testing::AssertionResult found_the_fastest(const Json& result) {
    for (const Json& trial : result.at("trials").as_array())
      if (auto judgement = judged(trial, "ok"); !judgement) return judgement;
    if (result.at("best").at("config").at("MICROS") == kFastest) return testing::AssertionSuccess();
    return testing::AssertionFailure() << serialize(result);
  }

  Project project_;
  const std::string tune_ = "tune axpy.toml --json";
};

TEST_F(Accidents, AVariantWhoseWorkerIsKilledIsTriedAgain) {
  for (const auto& [signal, microseconds] :
       {std::pair(SIGKILL, kFastest), {SIGTERM, kFastest}, {SIGKILL, 90'000}}) {
    project_.write("launches", "");
    Process process = project_.start(tune_ + " --force");
    kill(await_launch(microseconds), signal);
    EXPECT_TRUE(found_the_fastest(process.wait().json()));
  }
}

TEST_F(Accidents, TheFilesAreWrittenThoughNobodyReadsTheOutput) {
  Process({"/bin/sh", "-c", "\"$0\" tune axpy.toml --output trials.csv --trace trace.json | true",
           own_folder() / "autotune"},
          project_.path(""), project_.variables)
      .wait();
  EXPECT_TRUE(mentions(project_.read("trials.csv"), {"MICROS", "60000"}));
  EXPECT_TRUE(mentions(project_.read("trace.json"), {"traceEvents"}));
}

TEST_F(Accidents, AVariantWhoseWorkersAreAllKilledIsLeftToTheNextRun) {
  Process process = project_.start(tune_);
  pid_t worker = 0;
  for (int kills = 0; kills < 3; ++kills) kill(worker = await_launch(kFastest, worker), SIGKILL);
  const Outcome first = process.wait();
  EXPECT_TRUE(ends_with(first, 0, {"the next run tries again"}));
  EXPECT_TRUE(judged(trial_with(first.json(), "MICROS", kFastest), "crashed", "signal 9"));
  EXPECT_TRUE(found_the_fastest(project_.json("tune axpy.toml")));
  EXPECT_EQ(project_.json("tune axpy.toml").at("cached"), true);
}

TEST_F(Accidents, TheTimeForWhichAJobIsSuspendedDoesNotCount) {
  for (const bool whole_job : {false, true}) {
    project_.write("launches", "");
    Process process = project_.start(tune_ + " --force --timeout 700ms");
    const pid_t worker = await_launch(kFastest);
    for (const int signal : {SIGSTOP, SIGCONT}) {
      process.signal(signal);
      if (whole_job) kill(worker, signal);
      if (signal == SIGSTOP) std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    EXPECT_TRUE(found_the_fastest(process.wait().json()));
  }
}

TEST_F(Accidents, ASuspendedWorkerIsNoTimeout) {
  Process process = project_.start(tune_ + " --timeout 700ms");
  kill(await_launch(kFastest), SIGSTOP);
  EXPECT_TRUE(found_the_fastest(process.wait().json()));
}

TEST_F(Accidents, AShortageOfMemoryLastsOnlyUntilTheNextRun) {
  const std::string spec = scripted_spec("BLOCK = [128, 64, 32]\nMICROS = [100, 50]");
  project_.use_stand_in("starved=64");
  EXPECT_TRUE(judged(trial_with(project_.tune(spec), "BLOCK", 64), "over_limit", "OUT_OF_MEMORY"));
  EXPECT_EQ(project_.json("explain axpy.toml").at("origin"), "provisional");
  project_.tune(spec);
  EXPECT_EQ(project_.json("explain axpy.toml").at("origin"), "exact");  // It may never pass.
  project_.use_stand_in("");
  EXPECT_EQ(project_.json("warm axpy.toml").at("new_trials"), 2);
  EXPECT_TRUE(judged(trial_with(project_.tune(spec), "BLOCK", 64), "ok"));
  EXPECT_EQ(project_.json("explain axpy.toml").at("origin"), "exact");
}

TEST_F(Accidents, NoVariantTakesThePlaceOfADefaultThatWasShortOfMemory) {
  project_.write("axpy.toml", scripted_spec("BLOCK = [128, 64]"));
  project_.use_stand_in("starved=128");
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 3, {"default configuration", "OUT_OF_MEMORY"}));
  EXPECT_LE(project_.sql("SELECT count(*) FROM winners"), 0);
}

TEST_F(Accidents, AForcedRunThatIsInterruptedKeepsTheEarlierTrials) {
  project_.json("tune axpy.toml");
  project_.write("launches", "");
  Process process = project_.start(tune_ + " --force");
  static_cast<void>(await_launch(kFastest));
  process.signal(SIGINT);
  EXPECT_EQ(process.wait().status, 130);
  const Json result = project_.json("tune axpy.toml");
  EXPECT_EQ(result.at("cached"), true);
  EXPECT_EQ(result.at("trials").as_array().size(), 3U);
}

TEST_F(Accidents, ALimitOnTheSizeOfFilesIsAWarning) {
  project_.write("axpy.toml", scripted_spec("MICROS = [200, 100]"));
  project_.json("tune axpy.toml");
  const Outcome outcome =
      Process({"/bin/sh", "-c", "ulimit -f 64; exec \"$0\" tune axpy.toml --problem n=5000",
               own_folder() / "autotune"},
              project_.path(""), project_.variables)
          .wait();
  EXPECT_TRUE(ends_with(outcome, 0, {"cannot use the cache"}));
  EXPECT_EQ(project_.json("cache verify").at("ok"), true);
  EXPECT_EQ(project_.json("tune axpy.toml").at("cached"), true);
}

}  // namespace
}  // namespace autotune::test
