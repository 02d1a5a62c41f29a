// Hosts that fork. They use the stand-in, which unlike CUDA works in a child.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

class Forks : public Application {
 protected:
  static pid_t start_child(const std::function<bool()>& work) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child != 0) return child;
    alarm(60);
    _exit(work() ? 0 : 1);
  }

  static int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  static bool eventually(const std::function<bool()>& condition) {
    for (int polls = 0; polls < 2000 && !condition(); ++polls)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return condition();
  }
};

TEST_P(Forks, AChildEndsItsSessionAtOnceAndCountsNoLaunchOfItsParent) {
  std::optional<Session> session(options(Mode::background));
  std::optional<Kernel> kernel = axpy(*session);
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(adds_one(*kernel));
  // Forks meet each stage of the tuning run.
  for (int round = 0; round < 10'000 && (round == 0 || rows("winners") == 0); ++round)
    ASSERT_EQ(status_of(start_child([&] {
                session->wait();
                kernel.reset();
                session.reset();
                return true;
              })),
              0);
  kernel.reset();
  session.reset();
  EXPECT_EQ(sql("SELECT count FROM requests"), 5);
  EXPECT_EQ(project_.json("cache verify").at("ok"), true);
  EXPECT_EQ(warnings(), std::vector<std::string>());
}

TEST_P(Forks, ChildrenOfAServerThatLoadedItsKernelsFirstTuneForThemselves) {
  const Session session(options(Mode::background));
  const Kernel kernel = axpy(session);
  std::vector<pid_t> children;
  for (const int n : {1000, 2000, 4000})
    children.push_back(start_child([&] {
      const bool right = adds_one(kernel, n);
      session.wait();
      return right && kernel.lookup({{"n", n}}).origin == Origin::exact && warnings().empty();
    }));
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ(kernel.lookup({{"n", 2000}}).origin, Origin::exact);
  EXPECT_EQ(project_.json("cache verify").at("ok"), true);
}

TEST_P(Forks, AChildThatOutlivesItsParentKeepsNoWorkerAlive) {
  project_.write("axpy.toml", scripted_spec("FAULT = [8, 0]"));  // The default lasts three seconds.
  const auto is_running = [](pid_t pid) {
    std::string status;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status);
    return !status.empty() && status.find(") Z") == std::string::npos;
  };
  const pid_t parent = start_child([&] {
    const Session session(options(Mode::background));
    axpy(session)(stream_, 1000, 1.0F, allocate(4000), allocate(4000));
    eventually([&] { return !project_.launches().empty(); });
    project_.write("child", std::to_string(start_child([] { return pause() == 0; })));
    return raise(SIGKILL) == 0;
  });
  EXPECT_EQ(status_of(parent), SIGKILL);
  const pid_t child = std::stoi(project_.read("child")), worker = project_.launches().back().pid;
  ASSERT_NE(worker, parent);
  EXPECT_TRUE(eventually([&] { return !is_running(worker); }));
  EXPECT_TRUE(is_running(child));
  kill(child, SIGKILL);
}

INSTANTIATE_TEST_SUITE_P(On, Forks, testing::Values(Backend::stand_in),
                         [](const auto&) { return "stand_in"; });

}  // namespace
}  // namespace autotune::test
