
#include "tuner/measure/rules.hpp"
#include "tests/base/checks.hpp"
#include "tuner/tune/tuning.hpp"

namespace autotune::tuner {
namespace {

TEST(Rules, TheTypicalTimeIgnoresOutliers) {
  EXPECT_EQ(typical_time({9, 2}), 2);
  EXPECT_EQ(typical_time({900, 2, 1}), 2);
  EXPECT_EQ(typical_time({3, 900, 0, 2}), 2.5);
}

TEST(Rules, OnlyAClearlySlowVariantGetsOneLaunch) {
  for (const double best : {0.003, 0.5, 5.0}) {
    EXPECT_GT(further_launches(1.05 * best, best), 0);
    EXPECT_GT(further_launches(best, HUGE_VAL), 0);
    EXPECT_EQ(further_launches(3 * best, best), 0);
  }
  EXPECT_GT(further_launches(0.004, 0.002), 0) << "that is within the timer's jitter";
  EXPECT_EQ(further_launches(21, 20), 0);
  EXPECT_TRUE(is_finalist(2, 21, 20))
      << "so a long kernel that is near the best gets its second launch later";
}

TEST(Rules, TheFinalsNarrowAndEnd) {
  EXPECT_TRUE(is_finalist(5, 1.02, 1));
  EXPECT_FALSE(is_finalist(1, 1.5, 1));
  EXPECT_FALSE(is_finalist(100, 1, 1));
  EXPECT_TRUE(stays_in(2, 1, 1)) << "one disturbed round must not decide";
  EXPECT_TRUE(stays_in(1.02, 1, 2));
  EXPECT_FALSE(stays_in(1.02, 1, 7));
  EXPECT_FALSE(finals_over(1, 1e6, 1));
  EXPECT_TRUE(finals_over(100, 0, 5));
  EXPECT_EQ(launches_a_round(1000), 1);
  EXPECT_TRUE(is_tie(1.001, 1));
  EXPECT_FALSE(is_tie(1.02, 1));
}

TEST(Rules, TheDeadlineGrowsWithTheKernelAndItsData) {
  EXPECT_GE(launch_deadline(0.01, 0).count(), 1);
  EXPECT_GE(launch_deadline(1000, 0).count(), 10);
  EXPECT_GT(launch_deadline(1, 1e10).count(), launch_deadline(1, 0).count());
}

TEST(Budgets, AreCountsOrTimes) {
  EXPECT_EQ(parse_budget("200").trials, 200U);
  EXPECT_EQ(parse_budget("1.5 min").time.value().count(), 90);
  EXPECT_EQ(parse_budget("500ms").time.value().count(), 0.5);
  EXPECT_EQ(parse_duration("2").count(), 2);
  for (const char* text : {"", "0", "-1", "1.5", "0s", "3x", "s"})
    EXPECT_REFUSED(parse_budget(text), "is not a");
}

TEST(Rules, TimesThatAlternateAreSureInPairs) {
  const std::vector<double> times{4.5, 5.25, 4.5, 5.25, 4.5, 5.25, 4.5, 5.25, 4.5};
  EXPECT_GT(uncertainty_of(times), 0.1);
  EXPECT_EQ(uncertainty_of(means_of_pairs(times)), 0);
  EXPECT_EQ(typical_time(means_of_pairs(times)), 4.875);
}

}  // namespace
}  // namespace autotune::tuner
