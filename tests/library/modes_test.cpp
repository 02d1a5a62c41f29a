// What a miss sets off in each mode.
#include <sys/wait.h>
#include <latch>
#include <thread>

#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

class Modes : public Application {
 protected:
  void meet_a_cold_kernel_with_threads(Mode mode) {
    constexpr int kThreads = 16;
    count_writes();
    const Session session(options(mode));
    const Kernel shared = axpy(session);
    const float* x = upload(Floats(1000, 1));
    float* y = upload(Floats(std::size_t{1000} * kThreads, 0));
    std::latch start(kThreads);
    std::vector<std::jthread> threads(kThreads);
    for (std::size_t i = 0; i < threads.size(); ++i)
      threads[i] = std::jthread([&, i] {
        if (i % 2 == 0) driver_->context_set(primary_);  // The others have only the stream to go by.
        start.arrive_and_wait();
        EXPECT_NO_THROW(i % 4 < 2 ? shared(stream_, 1000, 1.0F, x, y + 1000 * i)
                                  : axpy(session)(stream_, 1000, 1.0F, x, y + 1000 * i));
      });
    threads.clear();
    session.wait();
    EXPECT_EQ(download(y, std::size_t{1000} * kThreads), Floats(std::size_t{1000} * kThreads, 1));
    const bool tunes = mode == Mode::tune || mode == Mode::background;
    EXPECT_EQ(written("winners"), tunes ? 1 : 0);
    EXPECT_EQ(written("binaries"), tunes ? rows("binaries") : 1);
    EXPECT_EQ(sql("SELECT coalesce(max(count), 0) <= 1 FROM requests"), 1);
  }

  static bool has_children() {
    siginfo_t child{};
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
  }
};

TEST_P(Modes, BestKnownWithThreads) { meet_a_cold_kernel_with_threads(Mode::best_known); }
TEST_P(Modes, TuneWithThreads) { meet_a_cold_kernel_with_threads(Mode::tune); }
TEST_P(Modes, BackgroundWithThreads) { meet_a_cold_kernel_with_threads(Mode::background); }
TEST_P(Modes, PinnedWithThreads) { meet_a_cold_kernel_with_threads(Mode::pinned); }

TEST_P(Modes, EachAddsExactlyOne) {
  for (const Mode mode : kModes) {
    const std::string name = std::to_string(static_cast<int>(mode));
    SCOPED_TRACE(name);
    Options own = options(mode);
    own.cache = project_.path(name + ".db");
    const Session session(own);
    const Kernel kernel = axpy(session);
    float* y = upload(Floats(1000, 0));
    kernel(stream_, 1000, 1.0F, upload(Floats(1000, 1)), y);
    session.wait();
    EXPECT_EQ(download(y, 1000), Floats(1000, 1));
    EXPECT_EQ(launched_block(kernel), mode == Mode::tune || mode == Mode::background ? 256 : 128);
  }
  EXPECT_FALSE(fs::exists(project_.path("cache.db")));
}

TEST_P(Modes, TheDefaultRecordsEachClassAndTunesNothing) {
  const Kernel kernel = axpy(Session(options()));
  for (const int n : {1000, 1001, 5000, 1000}) EXPECT_TRUE(adds_one(kernel, n));
  EXPECT_EQ(rows("requests"), 2);
  EXPECT_EQ(rows("kernels"), 1);
  EXPECT_EQ(rows("winners"), 0);
}

TEST_P(Modes, TheVariableCountsUnlessTheCodeSaysOtherwise) {
  set_variable("AUTOTUNE_MODE", "tunes");
  EXPECT_TRUE(refused([] { const Session session; }, "AUTOTUNE_MODE"));
  set_variable("AUTOTUNE_MODE", "tune");
  EXPECT_TRUE(adds_one(axpy(Session(options(Mode::best_known)))));
  EXPECT_EQ(rows("winners"), 0);
  EXPECT_TRUE(adds_one(axpy(Session(options()))));
  EXPECT_EQ(rows("winners"), 1);
}

TEST_P(Modes, AClassOfSizesIsTunedOnce) {
  count_writes();
  const Session session(options(Mode::tune));
  const Kernel kernel = axpy(session);
  for (int n = 1000; n <= 1024; ++n) EXPECT_TRUE(adds_one(kernel, n));
  EXPECT_TRUE(adds_one(axpy(Session(options(Mode::tune))), 1010));
  EXPECT_EQ(written("winners"), 1);
  EXPECT_TRUE(adds_one(kernel, 1025));
  EXPECT_EQ(written("winners"), 2) << testing::PrintToString(warnings());
}

TEST_P(Modes, LaunchesAreCountedForHitsAndMisses) {
  {
    const Session session(options());
    const Kernel kernel = axpy(session);
    kernel.tune();
    for (const int n : {1000, 5000, 1001, 5000, 1000}) EXPECT_TRUE(adds_one(kernel, n));
  }
  EXPECT_EQ(sql("SELECT count FROM requests WHERE problem LIKE '%1000%'"), 3);
  EXPECT_EQ(sql("SELECT count FROM requests WHERE problem LIKE '%5000%'"), 2);
}

TEST_P(Modes, PinnedNeverChangesItsChoice) {
  const Kernel pinned = axpy(Session(options(Mode::pinned)));
  EXPECT_EQ(pinned.tune().origin, Origin::spec_default);
  EXPECT_EQ(block_of(axpy(Session(options())).tune()), 256);
  EXPECT_EQ(launched_block(pinned), 128);
  EXPECT_EQ(block_of(pinned.lookup({{"n", 5000}})), 128);
  EXPECT_EQ(launched_block(axpy(Session(options(Mode::pinned)))), 256);
}

TEST_P(Modes, BackgroundLaunchesAtOnceAndSwapsTheWinnerIn) {
  project_.write_script(
      "held-worker", fmt::format("for i in $(seq 500); do [ -e '{}' ] && break; sleep 0.02; done\nexec '{}'",
                                 project_.path("go").string(), (own_folder() / "autotune-worker").string()));
  Options held = options(Mode::background);
  held.worker = project_.path("held-worker");
  const Session session(held);
  const Kernel kernel = axpy(session);
  EXPECT_TRUE(adds_one(kernel));
  EXPECT_EQ(launched_block(kernel), 128);
  project_.write("go", "");
  session.wait();
  EXPECT_EQ(launched_block(kernel), 256);
  EXPECT_EQ(kernel.lookup().origin, Origin::exact);
}

TEST_P(Modes, BackgroundEndsWithTheSession) {
  project_.write("axpy.toml", scripted_spec("SLOW_COMPILE = [0, 1]"));
  std::optional<Session> session(std::in_place, options(Mode::background));
  const Kernel kernel = axpy(*session);
  EXPECT_TRUE(adds_one(kernel));
  for (int i = 0; i < 2000 && !has_children(); ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  ASSERT_TRUE(has_children());
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  session.reset();
  EXPECT_FALSE(has_children());
  EXPECT_EQ(rows("winners"), 0);
  EXPECT_TRUE(adds_one(kernel, 5000));
  EXPECT_FALSE(has_children());
  EXPECT_EQ(warnings(), std::vector<std::string>());
}

TEST_P(Modes, AWinnerTimedUnderLoadIsProvisionalUntilTunedAgain) {
  const Session session(options(Mode::tune));
  const Kernel kernel = axpy(session);
  {
    set_variable("AUTOTUNE_STAND_IN", "load=40");
    const Function spin = session.compile(kScriptedSource, "axpy", {"-DMICROS=2000"});
    const std::jthread load([&](const std::stop_token& stop) {
      driver_->context_set(primary_);
      while (real() && !stop.stop_requested()) {
        for (int i = 0; i < 8; ++i) spin(nullptr, {1, 1}, 0, 1.0F, nullptr, nullptr);
        driver_->stream_synchronize(nullptr);
      }
    });
    EXPECT_TRUE(adds_one(kernel));
  }
  EXPECT_EQ(kernel.lookup().origin, Origin::provisional);
  EXPECT_EQ(axpy(Session(options())).lookup().origin, Origin::provisional);
  set_variable("AUTOTUNE_STAND_IN", "");
  EXPECT_EQ(kernel.tune().origin, Origin::exact);
  EXPECT_EQ(axpy(Session(options())).lookup().origin, Origin::exact);
}

AUTOTUNE_ON_EACH_DRIVER(Modes);

}  // namespace
}  // namespace autotune::test
