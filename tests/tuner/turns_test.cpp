#include "tuner/measure/turns.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/fail.hpp"

namespace autotune::tuner {
namespace {

class GpuTurns : public testing::Test {
 protected:
  /// Whether a turn is to be had without waiting.
  static bool is_free(Turns& turns) {
    std::stop_source stop;
    stop.request_stop();
    try {
      const Turns::Turn turn(turns, stop.get_token());
      return true;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::cancelled);
      return false;
    }
  }

  const std::string gpu_ = "a GPU of process " + std::to_string(getpid());
  Turns mine_{gpu_};
  Turns theirs_{gpu_};
};

TEST_F(GpuTurns, AreOneAtATimeForEachGpu) {
  Turns elsewhere("another " + gpu_);
  {
    const Turns::Turn turn(mine_, {});
    EXPECT_TRUE(is_free(mine_));
    EXPECT_FALSE(is_free(theirs_));  // The end of the inner turn did not end the outer.
    EXPECT_FALSE(mine_.anyone_waiting());
    EXPECT_TRUE(is_free(elsewhere));
  }
  EXPECT_TRUE(is_free(theirs_));
}

TEST_F(GpuTurns, NeverOverlapInACrowd) {
  std::atomic<int> inside = 0, overlaps = 0;
  std::vector<std::jthread> crowd(8);
  for (std::jthread& thread : crowd)
    thread = std::jthread([&] {
      Turns turns(gpu_);
      for (int i = 0; i < 40; ++i) {
        const Turns::Turn turn(turns, {});
        overlaps += inside++;
        std::this_thread::sleep_for(std::chrono::microseconds(50));
        --inside;
      }
    });
  crowd.clear();
  EXPECT_EQ(overlaps, 0);
}

TEST_F(GpuTurns, OneThatAsksAgainGoesBehindOneThatWaits) {
  std::atomic<bool> served = false;
  std::jthread waiter;
  {
    const Turns::Turn turn(mine_, {});
    waiter = std::jthread([&] {
      const Turns::Turn theirs(theirs_, {});
      served = true;
    });
    do std::this_thread::sleep_for(std::chrono::milliseconds(1));
    while (!mine_.anyone_waiting());
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // Arrivals within a tick have no order.
  }
  const Turns::Turn again(mine_, {});
  EXPECT_TRUE(served);
}

TEST_F(GpuTurns, AHolderThatNeverEndsIsWaitedForOnlyOnce) {
  const Turns::Turn stuck(theirs_, {});
  Turns impatient(gpu_, Seconds(0.05));
  { const Turns::Turn turn(impatient, {}); }
  EXPECT_TRUE(is_free(impatient));
  EXPECT_FALSE(is_free(mine_));
}

TEST_F(GpuTurns, NobodyWaitsWhereTheFolderIsMissingOrAnotherProgramLocksIt) {
  const fs::path folder = fs::temp_directory_path() / gpu_;
  Turns one(gpu_, Seconds(20), folder), other(gpu_, Seconds(20), folder);
  const Turns::Turn turn(one, {});
  EXPECT_TRUE(is_free(other));

  fs::create_directory(folder);
  const Descriptor foreign(open(folder.c_str(), O_RDONLY));
  struct flock whole {};
  whole.l_type = F_RDLCK;
  EXPECT_EQ(fcntl(foreign.get(), F_OFD_SETLK, &whole), 0);
  Turns beside(gpu_, Seconds(20), folder);
  EXPECT_TRUE(is_free(beside));
  fs::remove(folder);
}

}  // namespace
}  // namespace autotune::tuner
