// AUTOTUNE_LOG in an application.
#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

class LibraryLog : public Application {};

TEST_P(LibraryLog, ExplainsAFirstLaunchAndIsSilentOnAWarmOne) {
  set_variable("AUTOTUNE_LOG", project_.path("log.txt"));
  const Session session(options(Mode::best_known));
  const Kernel kernel = axpy(session);
  EXPECT_TRUE(adds_one(kernel));
  const std::string first = project_.read("log.txt");
  EXPECT_TRUE(mentions(first, {"looked up the winners", "miss in", "compiled axpy", "chose axpy (BLOCK=128",
                               "no stored winner"}));
  EXPECT_TRUE(adds_one(kernel));
  EXPECT_EQ(project_.read("log.txt"), first);

  kernel.tune({{"n", 1000}});
  EXPECT_TRUE(mentions(project_.read("log.txt"),
                       {"checked axpy", "hit in", "chose axpy (BLOCK=256", "tuned on this GPU"}));
}

TEST_P(LibraryLog, SaysWhyAWinnerWasPassedOver) {
  set_variable("AUTOTUNE_LOG", project_.path("log.txt"));
  const Session session(options(Mode::best_known));
  const Kernel kernel = axpy(session);
  kernel.tune({{"n", 1000}});
  float* both = upload(Floats(1000, 1));
  kernel(stream_, 1000, 1.0F, both, both);
  EXPECT_TRUE(
      mentions(project_.read("log.txt"), {"passed over axpy (BLOCK=256", "no check covers this launch"}));
}

TEST_P(LibraryLog, WarnsAndLaunchesIfItWouldGoIntoTheCache) {
  Options own = options(Mode::best_known);
  own.cache = project_.path("own.db");
  set_variable("AUTOTUNE_LOG", own.cache);
  EXPECT_TRUE(adds_one(axpy(Session(own))));
  ASSERT_EQ(warnings().size(), 1U);
  EXPECT_TRUE(mentions(warnings()[0], {"AUTOTUNE_LOG", "it is a cache"}));
}

AUTOTUNE_ON_EACH_DRIVER(LibraryLog);

}  // namespace
}  // namespace autotune::test
