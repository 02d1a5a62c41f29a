// What goes wrong beside a launch must not fail it.
#include <thread>

#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

class Failures : public Application {
 protected:
  /// In both modes that tune, launches of two classes run, and there is one warning.
  void expect_one_warning(const std::string& piece) {
    for (const Mode mode : {Mode::tune, Mode::background}) {
      const std::size_t earlier = warnings().size();
      const Session session(options(mode));
      const Kernel kernel = axpy(session);
      for (const int n : {1000, 5000, 1000}) EXPECT_TRUE(adds_one(kernel, n));
      session.wait();
      ASSERT_EQ(warnings().size(), earlier + 1) << testing::PrintToString(warnings());
      EXPECT_TRUE(mentions(warnings().back(), {piece}));
    }
  }
};

TEST_P(Failures, ABrokenCacheWarnsOnceAndIsLeftAlone) {
  const std::string garbage(5000, 'x');
  project_.write("cache.db", garbage);
  expect_one_warning("cannot use the cache");
  EXPECT_EQ(project_.read("cache.db"), garbage);
}

TEST_P(Failures, AWinnerIsUsedEvenIfItCannotBeKept) {
  project_.write("cache.db", std::string(5000, 'x'));
  const Kernel kernel = axpy(Session(options()));
  EXPECT_EQ(kernel.tune().origin, Origin::exact);
  EXPECT_EQ(launched_block(kernel), 256);
}

TEST_P(Failures, ASharedCacheAnswersBehindOneThatIsMissing) {
  axpy(Session(options())).tune();
  Options stacked = options();
  stacked.cache = project_.path("own.db");
  stacked.shared_caches = {project_.path("absent.db"), project_.path("cache.db")};
  EXPECT_EQ(launched_block(axpy(Session(stacked))), 256);
  ASSERT_EQ(warnings().size(), 1U);
  EXPECT_TRUE(mentions(warnings()[0], {"absent.db"}));
}

TEST_P(Failures, ThirtyTwoColdSessionsCompileOnce) {
  count_writes();
  std::vector<std::jthread> sessions(32);
  for (std::jthread& thread : sessions)
    thread = std::jthread([&] {
      check(driver_->context_set(primary_));
      static_cast<void>(Session(options()).compile("__global__ void cold() {}", "cold"));
    });
  sessions.clear();
  EXPECT_EQ(written("binaries"), 1);
  EXPECT_EQ(warnings().size(), 0U);
}

TEST_P(Failures, AMissingWorkerWarnsOnce) {
  set_variable("AUTOTUNE_WORKER", project_.path("no-worker"));
  expect_one_warning("no-worker");
  EXPECT_TRUE(refused([&] { axpy(Session(options())).tune(); }, "no-worker", Error::Kind::environment));
}

TEST_P(Failures, AFailedTuningRunWarnsOnce) {
  project_.write("axpy.toml", replaced(scripted_spec(""), "inout", "in"));
  expect_one_warning("no buffer is an output");
  EXPECT_EQ(rows("winners"), 0);
}

TEST_P(Failures, AHandlerThatThrowsFailsNoLaunch) {
  Options throwing = options(Mode::tune);
  throwing.worker = project_.path("no-worker");
  int calls = 0;
  throwing.on_warning = [&](const std::string& message) {
    ++calls;
    throw std::runtime_error(message);
  };
  EXPECT_TRUE(adds_one(axpy(Session(throwing))));
  EXPECT_EQ(calls, 1);
}

TEST_P(Failures, AVariantThatFaultsLeavesTheHostsContextWorking) {
  project_.write("axpy.toml", scripted_spec("FAULT = [1, 0]", "[verify]\nreference = 'axpy_reference'"));
  const float* earlier = upload(Floats(10, 3));
  const Kernel kernel = axpy(Session(options(Mode::tune)));
  EXPECT_TRUE(adds_one(kernel));
  EXPECT_EQ(rows("measurements WHERE status = 'crashed'"), 1);
  EXPECT_EQ(download(earlier, 10), Floats(10, 3));
  EXPECT_EQ(std::get<std::int64_t>(kernel.lookup({{"n", 5000}}).config.at("FAULT")), 0);
}

AUTOTUNE_ON_EACH_DRIVER(Failures);

}  // namespace
}  // namespace autotune::test
