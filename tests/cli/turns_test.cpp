// A GPU that other tuners use too, or that is throttled.
#include <csignal>
#include <sstream>
#include <thread>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

/// Runs two tuners at once, each with its own cache, and counts the launches that began during another.
int overlapping_launches(int second_device) {
  Project project;
  project.tune(scripted_spec("MICROS = [30000, 30100, 30200]"));
  fs::copy_file(project.path("cache.db"), project.path("other.db"));
  project.use_stand_in("spans=" + project.path("spans").string() + ";");
  Process first = project.start("tune axpy.toml --force --json");
  Process second = project.start("tune axpy.toml --force --json --cache other.db --device " +
                                 std::to_string(second_device));
  for (Process* process : {&first, &second})
    EXPECT_EQ(process->wait().json().at("best").at("config").at("MICROS"), 30000);

  std::map<long long, long long> spans;
  std::istringstream lines(project.read("spans"));
  for (long long start = 0, end = 0; lines >> start >> end;) spans[start] = end;
  EXPECT_GE(spans.size(), 12U);
  int overlaps = 0;
  long long busy_until = 0;
  for (const auto& [start, end] : spans) {
    if (start < busy_until) ++overlaps;
    busy_until = std::max(busy_until, end);
  }
  return overlaps;
}

TEST(Turns, TwoTunersOnOneGpuNeverLaunchAtOnce) { EXPECT_EQ(overlapping_launches(0), 0); }

TEST(Turns, TunersOnTwoGpusDoNotTakeTurns) { EXPECT_GT(overlapping_launches(1), 0); }

TEST(Turns, AWaitingTunerCanBeInterruptedAndGoesOnWhenTheHolderDies) {
  const Project project;
  project.write("stuck.toml", scripted_spec("FAULT = [8]"));
  project.write("axpy.toml", scripted_spec(""));
  Process holder = project.start("tune stuck.toml --cache other.db");
  for (int polls = 0; project.launches().empty(); ++polls) {
    ASSERT_LT(polls, 3000);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  holder.signal(SIGSTOP);

  Process interrupted = project.start("tune axpy.toml"), patient = project.start("tune axpy.toml");
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  interrupted.signal(SIGINT);
  EXPECT_EQ(interrupted.wait().status, 130);
  for (const LoggedLaunch& launch : project.launches()) EXPECT_EQ(launch.fault, kOverstays);
  holder.signal(SIGKILL);
  EXPECT_EQ(patient.wait().status, 0);
}

TEST(Throttling, IsMarkedAndNamedButAPowerCapIsNot) {
  Project project;
  project.write("axpy.toml", scripted_spec(""));
  const auto tune = [&](const std::string& settings, const std::string& flags, bool throttled) {
    project.use_stand_in(settings);
    Outcome outcome = project.run("tune axpy.toml --json " + flags);
    EXPECT_EQ(outcome.json().at("throttled"), throttled) << settings;
    EXPECT_EQ(outcome.err.find("throttled") != std::string::npos, throttled) << outcome.err;
    return outcome;
  };
  tune("clock_events=279", "", false);  // 0x117: idle, set clocks, power cap, sync boost, display clock.
  tune("clock_events=8,nvml=9", "--force", false);
  tune(";clock_events=8", "--force", false);
  EXPECT_TRUE(ends_with(tune(";clock_events=32", "--force --device 1", true), 0, {"(thermal slowdown)"}));
  EXPECT_TRUE(ends_with(tune("clock_events=200", "--force", true), 0,
                        {"(hardware slowdown, power brake, thermal slowdown)"}));
  EXPECT_EQ(tune("", "", true).json().at("cached"), true);
}

}  // namespace
}  // namespace autotune::test
