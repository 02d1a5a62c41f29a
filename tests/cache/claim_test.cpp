#include <csignal>
#include <thread>

#include "tests/cache/fixture.hpp"

namespace autotune::cache {
namespace {

class Claiming : public CacheFolder {
 protected:
  /// A process that holds the claim on "work" until it is killed.
  pid_t start_holder() {
    const fs::path ready = folder_.write("ready", "");
    const pid_t holder = spawn([&] {
      Claim claim = open().binaries().claim(key("work"));
      claim.take();
      folder_.write("ready", "!");
      sleep(100);
    });
    while (fs::is_empty(ready)) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return holder;
  }
};

TEST_F(Claiming, ExcludesOtherStoresAndThreadsUntilTheBinaryIsWritten) {
  Store store = open();
  Claim first = store.binaries().claim(key("work")), same_store = store.binaries().claim(key("work")),
        other = open().binaries().claim(key("work"));
  EXPECT_TRUE(first.try_take());
  EXPECT_TRUE(open().binaries().claim(key("other work")).try_take());
  const Transaction open_transaction(store);
  store.winners().put({});
  store.binaries().put(key("work"), {"", "work"}, std::move(first));
  EXPECT_FALSE(same_store.try_take());
  EXPECT_FALSE(other.try_take());
  store.flush();
  EXPECT_TRUE(other.try_take());
  EXPECT_TRUE(finds(open(), "work"));
  EXPECT_TRUE(open().winners().at({}).empty());

  const std::stop_source stop;
  stop.request_stop();
  EXPECT_HAS(error_of([&] { same_store.take(stop.get_token()); }, Error::Kind::cancelled), "interrupted");
}

TEST_F(Claiming, EndsWithItsProcess) {
  const pid_t holder = start_holder();
  Claim claim = open().binaries().claim(key("work"));
  EXPECT_FALSE(claim.try_take());
  kill(holder, SIGKILL);
  reap(holder);
  EXPECT_TRUE(claim.try_take());
}

TEST_F(Claiming, AHolderIsWaitedForWhileItRunsAndPassedOverOnceStopped) {
  const pid_t holder = start_holder();
  Store store = open({.cache = file_}, Seconds(1));
  Claim claim = store.binaries().claim(key("work")), rival = store.binaries().claim(key("work"));
  for (const auto start = Clock::now(); seconds_since(start) < 1.5;
       std::this_thread::sleep_for(std::chrono::milliseconds(20)))
    EXPECT_FALSE(claim.try_take() || rival.try_take());
  kill(holder, SIGSTOP);
  claim.take();
  EXPECT_FALSE(rival.try_take());
  kill(holder, SIGKILL);
  reap(holder);
}

}  // namespace
}  // namespace autotune::cache
