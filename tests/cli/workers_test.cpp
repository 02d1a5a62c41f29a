// Workers that are missing, stuck, killed or interrupted.
#include <csignal>
#include <thread>

#include "base/text.hpp"
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

class Workers : public testing::Test {
 protected:
  /// Has each worker note its process id, and run `shell`, before it starts.
  void watch_workers(const std::string& shell = "") {
    project_.write_script("worker", "echo $$ >> pids\n" + shell + "\nexec '" +
                                        (own_folder() / "autotune-worker").string() + "'");
    project_.variables["AUTOTUNE_WORKER"] = project_.path("worker");
  }

  [[nodiscard]] std::vector<std::string> started() const { return split(project_.read("pids"), "\n"); }

  void expect_none_left() const {
    EXPECT_FALSE(started().empty());
    for (const std::string& pid : started()) EXPECT_FALSE(fs::exists("/proc/" + pid)) << pid;
  }

  /// Tunes a spec in which only a variant that takes minutes to compile is missing from the cache.
  Json tune_slow_variant(const std::string& shell, const std::string& flags) {
    project_.tune(scripted_spec("SLOW_COMPILE = [0]"));
    watch_workers(shell);
    return trial_with(project_.tune(scripted_spec("SLOW_COMPILE = [0, 1]"), flags), "SLOW_COMPILE", 1);
  }

  Project project_;
};

TEST_F(Workers, AMissingOneIsAnErrorThatNamesThePlacesTried) {
  project_.write("axpy.toml", scripted_spec(""));
  project_.variables["AUTOTUNE_WORKER"] = project_.path("absent");
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 3,
                        {"autotune-worker was not found", project_.path("absent")}));

  project_.variables["AUTOTUNE_WORKER"] = "";
  fs::create_directories(project_.path("a/b"));
  fs::copy_file(own_folder() / "autotune", project_.path("a/b/autotune"));
  EXPECT_TRUE(ends_with(
      Process({project_.path("a/b/autotune"), "tune", "axpy.toml"}, project_.path(""), project_.variables)
          .wait(),
      3, {"a/b/autotune-worker", "a/bin/autotune-worker"}));
}

TEST_F(Workers, AMismatchedOneIsRefused) {
  project_.write("axpy.toml", scripted_spec(""));
  project_.variables["AUTOTUNE_WORKER"] = project_.path("worker");
  project_.write_script("worker", "echo not a worker >&2; exit 4");
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 3, {"did not start as a worker", "not a worker"}));
  project_.write_script("worker", R"(printf '\012\0\0\0\0\0\0\0worker 0.0' >&3; exec sleep 20)");
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 3,
                        {"\"worker 0.0\"", "Use the worker that was built with it"}));
}

TEST_F(Workers, OneThatFaultsOrOverstaysIsReplaced) {
  watch_workers();
  const Json result = project_.tune(scripted_spec("FAULT = [0, 8, 1, 9]"));
  EXPECT_TRUE(judged(trial_with(result, "FAULT", kOverstays), "timeout"));
  EXPECT_TRUE(judged(trial_with(result, "FAULT", kIllegalAddress), "crashed"));
  EXPECT_TRUE(judged(trial_with(result, "FAULT", 9), "ok"));
  const std::vector<LoggedLaunch> launches = project_.launches();
  for (std::size_t i = 0; i + 1 < launches.size(); ++i) {
    const bool fatal = launches[i].fault == kOverstays || launches[i].fault == kIllegalAddress;
    EXPECT_EQ(launches[i].pid != launches[i + 1].pid, fatal) << "launch " << i;
  }
  expect_none_left();
}

TEST_F(Workers, ACompileHasADeadline) {
  EXPECT_TRUE(judged(tune_slow_variant("", "--compile-timeout 300ms"), "compile_timeout", "0.3 s"));
  expect_none_left();
}

TEST_F(Workers, AKilledCompileIsTriedAgainAlone) {
  // A hard limit on CPU time ends a process with SIGKILL, as running out of memory does.
  EXPECT_TRUE(judged(tune_slow_variant("ulimit -t 1", ""), "compile_error", "even when run alone"));
  EXPECT_EQ(started().size(), 3U);  // The GPU's, the compiler, and the compiler again.
}

TEST_F(Workers, ACompileThatCrashesOnceIsTriedAgain) {
  project_.tune(scripted_spec("MICROS = [200]"));
  // The second worker is the compiler, which aborts in the middle of the variant that is missing from the
  // cache.
  watch_workers("[ $(wc -l < pids) != 2 ] || { (sleep 0.7; kill -ABRT $$) 3>&- & }");
  project_.write("axpy.toml", scripted_spec("MICROS = [200]\nSLOW_COMPILE = [0, 1]"));
  EXPECT_TRUE(judged(trial_with(project_.json("tune axpy.toml --compile-timeout 2s"), "SLOW_COMPILE", 1),
                     "compile_timeout"));
}

TEST_F(Workers, AnInterruptLeavesNoneAndTheRunResumes) {
  watch_workers();
  project_.write("axpy.toml", scripted_spec("FAULT = [0, 8]"));
  const std::string command = "tune axpy.toml --timeout 60s --json";
  Process process = project_.start(command);
  const auto stuck = [&] {
    const std::vector<LoggedLaunch> launches = project_.launches();
    return !launches.empty() && launches.back().fault == kOverstays &&
           project_.sql("SELECT count(*) FROM measurements") == 1;
  };
  for (int polls = 0; !stuck(); ++polls) {
    ASSERT_LT(polls, 3000);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  process.signal(SIGINT);
  EXPECT_TRUE(ends_with(process.wait(), 130, {"the same command resumes"}));
  expect_none_left();
  EXPECT_EQ(project_.sql("SELECT count(*) FROM measurements"), 1);  // It did not wait for the kernel.
  EXPECT_EQ(project_.sql("SELECT count(*) FROM winners"), 0);

  const Json result = project_.run(command).json();
  EXPECT_EQ(result.at("resumed"), 1);
  EXPECT_EQ(result.at("trials").as_array().size(), 2U);
  EXPECT_EQ(result.at("best").at("config").at("FAULT"), 0);
}

}  // namespace
}  // namespace autotune::test
