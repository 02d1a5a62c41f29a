// What is left of a cache after a kill, or a write that fails.
#include <csignal>
#include <random>
#include <thread>

#include "tests/cache/fixture.hpp"
#include "tests/support/failing_disk.hpp"

namespace autotune::cache {
namespace {

using test::FailingDisk;

class Durability : public CacheFolder {
 protected:
  void expect_sound() {
    Database database(file_);
    Query row = database.query("PRAGMA integrity_check");
    ASSERT_TRUE(row.next());
    EXPECT_EQ(row.text(), "ok");
  }

  /// Starts from a file that holds `start`. False if the run made fewer than `first` calls.
  bool run_with_faults(const std::string& start, int first, int last) {
    SCOPED_TRACE(fmt::format("{} bytes at the start, calls {} to {} fail", start.size(), first, last));
    folder_.write("cache.db", start);
    warnings_.clear();
    std::vector<std::string> acknowledged;
    if (!start.empty()) acknowledged.emplace_back("old");
    bool failed = false;
    {
      const FailingDisk disk(first, last);
      {
        Store store = open();
        for (const char* recipe : {"one", "two"}) {
          put(store, recipe);
          if (warnings_.empty()) acknowledged.emplace_back(recipe);
          EXPECT_TRUE(finds(store, recipe));
        }
        EXPECT_EQ(finds(store, "old"), !start.empty());
      }
      failed = disk.failed();
    }
    EXPECT_LE(warnings_.size(), 1U);
    warned_ += static_cast<int>(warnings_.size());
    warnings_.clear();
    const FailingDisk without_syncs(INT_MAX, INT_MAX);
    Store store = open();
    put(store, "after");
    for (const std::string& recipe : acknowledged) EXPECT_TRUE(finds(store, recipe)) << recipe;
    EXPECT_EQ(warnings_, std::vector<std::string>());
    expect_sound();
    faults_ += failed ? 1 : 0;
    return failed;
  }

  int warned_ = 0;
  int faults_ = 0;
};

TEST_F(Durability, AFaultAtAnyWriteLeavesAUsableCache) {
  for (const std::string& start : {std::string(), bytes(make(file_, "old"))})
    for (const bool lasting : {false, true}) {
      warned_ = faults_ = 0;
      for (int call = 0; run_with_faults(start, call, lasting ? INT_MAX : call); ++call)
        ASSERT_FALSE(HasFailure());
      EXPECT_GT(lasting ? warned_ : faults_, 10);
    }
}

TEST_F(Durability, TwoHundredKillsLoseNothingAcknowledged) {
  const fs::path receipts = folder_.write("receipts", "");
  std::minstd_rand random(testing::UnitTest::GetInstance()->random_seed());
  for (int round = 0; round < 200; ++round) {
    const auto earlier = fs::file_size(receipts);
    const pid_t writer = spawn([&] {
      for (int write = 0;;) {
        Store store({.cache = file_}, [](const std::string&) { _exit(1); });
        for (int batch = 0; batch < 10; ++batch) {
          const std::string recipe = fmt::format("{}.{}", round, write++);
          put(store, recipe);
          std::ofstream(receipts, std::ios::app) << recipe + "\n";
        }
      }
    });
    // Half the kills are timed from a first receipt, so that even a slow machine has writes to interrupt.
    for (int polls = 0; round % 2 == 1 && polls < 10'000 && fs::file_size(receipts) == earlier; ++polls)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
    kill(writer, SIGKILL);
    ASSERT_TRUE(WIFSIGNALED(reap(writer))) << "it warned in round " << round;
  }
  expect_sound();
  Store store = open();
  std::ifstream lines(receipts);
  int count = 0;
  for (std::string recipe; std::getline(lines, recipe) && !lines.eof(); ++count)
    ASSERT_TRUE(finds(store, recipe)) << recipe;
  EXPECT_GE(count, 100);
}

}  // namespace
}  // namespace autotune::cache
