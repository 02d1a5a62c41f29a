// Background tuning inside a server.
#include <malloc.h>

#include <thread>

#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

class Servers : public Application {
 protected:
  [[nodiscard]] std::size_t free_memory() const {
    std::size_t free = 0, total = 0;
    check(driver_->memory_info(&free, &total));
    return free;
  }

  /// The host memory that each further call of `work` keeps, after some to warm up.
  static double bytes_kept_by(const std::function<void()>& work, int calls) {
    for (int i = 0; i < 4; ++i) work();
    const auto before = static_cast<double>(mallinfo2().uordblks);
    for (int i = 0; i < calls; ++i) work();
    return (static_cast<double>(mallinfo2().uordblks) - before) / calls;
  }
};

TEST_P(Servers, TuningWaitsForMemoryAndLeavesItsMissRecorded) {
  const Session session(options(Mode::background));
  const Kernel kernel = axpy(session);
  const float* x = upload(Floats(1000, 1));
  float* y = upload(Floats(1000, 0));
  // On a real GPU, the worker's context alone is more than its share of what is left.
  CUdeviceptr ballast = 0;
  check(driver_->allocate(&ballast, free_memory() - (std::size_t{real() ? 2500U : 300U} << 20)));
  for (int i = 0; i < 3; ++i) kernel(stream_, 1000, 1.0F, x, y);
  session.wait();
  EXPECT_EQ(std::pair(rows("requests"), rows("measurements")), std::pair(1LL, 0LL));
  ASSERT_EQ(warnings().size(), 1U);
  EXPECT_TRUE(mentions(warnings()[0], {"GPU memory", "1/8"}));

  check(driver_->free(ballast));
  for (int polls = 0; polls < 100 && kernel.lookup().origin != Origin::exact; ++polls) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    kernel(stream_, 1000, 1.0F, x, y);
    session.wait();
  }
  EXPECT_EQ(block_of(kernel.lookup()), 256);
}

TEST_P(Servers, AVariantWithLargeStacksIsLeftToARunThatHasTheMemory) {
  if (!real()) GTEST_SKIP() << "the stand-in's kernels have no stacks";
  project_.write("stack.cu", R"(
    extern "C" __global__ void stack(long long n, float a, const float* x, float* y) {
      const long long i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= n) return;
      float v = x[i];
      if (DEEP && v > 1000) {
        volatile float t[4096];
        for (int k = 0; k < 4096; ++k) t[k] = x[k % n];
        v = t[(int)v & 4095];
      }
      y[i] += a * v;
    })");
  project_.write("stack.toml",
                 replaced(replaced(scripted_spec("DEEP = [0, 1]"), "axpy.cu", "stack.cu"), "axpy", "stack"));
  const Session session(options(Mode::background));
  const Kernel kernel = session.kernel(project_.path("stack.toml"));
  allocate(free_memory() - (std::size_t{12} << 30));
  EXPECT_TRUE(adds_one(kernel));
  session.wait();
  EXPECT_EQ(kernel.lookup().origin, Origin::exact);
  EXPECT_EQ(sql("SELECT count(*) FROM measurements WHERE accident"), 1);
  project_.variables["AUTOTUNE_SANITIZER"] = "none";
  EXPECT_EQ(project_.json("warm").at("outcome"), "tuned");
  EXPECT_EQ(sql("SELECT count(*) FROM measurements WHERE accident"), 0);
  EXPECT_EQ(sql("SELECT count(*) FROM measurements WHERE status = 'ok'"), 2);
}

TEST_P(Servers, ABusyApplicationsWinnerSettlesAndWarmStillTimesItAgain) {
  set_variable("AUTOTUNE_STAND_IN", "load=40");
  count_writes();
  {
    const Function spin = Session(options()).compile(kScriptedSource, "axpy", {"-DMICROS=2000"});
    const std::jthread load([&](const std::stop_token& stop) {
      driver_->context_set(primary_);
      while (real() && !stop.stop_requested()) {
        for (int i = 0; i < 8; ++i) spin(nullptr, {1, 1}, 0, 1.0F, nullptr, nullptr);
        driver_->stream_synchronize(nullptr);
      }
    });
    for (int start = 0; start < 2; ++start) {
      const Session session(options(Mode::background));
      const Kernel kernel = axpy(session);
      EXPECT_TRUE(adds_one(kernel));
      session.wait();
      EXPECT_EQ(std::pair(kernel.lookup().origin, block_of(kernel.lookup())),
                std::pair(Origin::exact, std::int64_t{256}));
      EXPECT_EQ(kernel.misses(), 1 - start);
    }
  }
  EXPECT_EQ(std::pair(written("winners"), sql("SELECT under_load FROM winners")), std::pair(1LL, 1LL));
  set_variable("AUTOTUNE_STAND_IN", "");
  project_.variables["AUTOTUNE_SANITIZER"] = "none";
  EXPECT_EQ(project_.json("warm").at("outcome"), "tuned");
}

TEST_P(Servers, AFirstLaunchWithAFactorOfZeroIsStillTuned) {
  const Session session(options(Mode::background));
  const Kernel kernel = axpy(session);
  kernel(stream_, 1000, 0.0F, upload(Floats(1000, 1)), upload(Floats(1000, 1)));
  session.wait();
  EXPECT_EQ(block_of(kernel.lookup()), 256);
}

TEST_P(Servers, ClassesThatChooseAgainKeepNoMemory) {
  const Session session(options());
  const Kernel kernel = axpy(session);
  set_variable("AUTOTUNE_SANITIZER", "none");
  kernel.tune();
  const auto renew_all = [&] {
    kernel.verify();
    for (int power = 0; power < 30; ++power)
      static_cast<void>(kernel.lookup({{"n", std::int64_t{1} << power}}));
  };
  EXPECT_LT(bytes_kept_by(renew_all, real() ? 2 : 6), 30 * 500);  // One chain takes several thousand bytes.
}

TEST_P(Servers, SessionsThatComeAndGoLoadAModuleOnce) {
  const float* x = upload(Floats(1000, 1));
  float* y = upload(Floats(1000, 0));
  axpy(Session(options())).tune();
  const auto visit = [&] { axpy(Session(options()))(stream_, 1000, 1.0F, x, y); };
  EXPECT_LT(bytes_kept_by(visit, 500), 300);
  EXPECT_EQ(download(y, 1000), Floats(1000, 504));
}

AUTOTUNE_ON_EACH_DRIVER(Servers);

}  // namespace
}  // namespace autotune::test
