// The scheduler and the search together, against a simulated clock.
#include "tuner/results/clocked_run.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace autotune::tuner {
namespace {

/// Records `observe` at every point of dimensions whose values are 1, 2, 3 and so on.
class Clocked {
 public:
  Clocked(const std::vector<std::uint32_t>& lengths,
          const std::function<Observation(const Point&)>& observe) {
    std::vector<Point> points{{}};
    for (const std::uint32_t length : lengths) {
      Dimension& dimension = recording_.dimensions.emplace_back();
      for (std::int64_t value = 1; value <= length; ++value) dimension.values.emplace_back(value);
      std::vector<Point> longer;
      for (const Point& point : points)
        for (std::uint32_t index = 0; index < length; ++index) longer.emplace_back(point).push_back(index);
      points = std::move(longer);
    }
    for (const Point& point : points) recording_.add(point, observe(point));
    space_.emplace(recording_.dimensions, points);
  }

  [[nodiscard]] ClockedRun run(std::size_t jobs, std::uint64_t seed = 0) const {
    return play_clocked(recording_, *space_, *make_strategy(*space_, {.seed = seed, .width = jobs}), jobs);
  }

 private:
  Recording recording_;
  std::optional<Space> space_;
};

/// It is 1 where the first three indices are 2, and more elsewhere.
double valley(const Point& point) {
  double time = 1;
  for (std::size_t d = 0; d < 3; ++d) time += std::pow(std::log((point[d] + 1) / 3.0), 2);
  return time;
}

TEST(ClockedRun, CountsCompilesSideBySideAndLaunchesInTurn) {
  const Clocked clocked({4}, [](const Point& point) { return Observation{100.0 * (point[0] + 1), 1000}; });
  // The default runs as the reference, for its time, and twice in the finals. The others run once.
  const double launches = 4 * 0.1 + 0.2 + 0.3 + 0.4;
  EXPECT_NEAR(clocked.run(4).seconds, 1 + launches, 1e-9);
  EXPECT_EQ(clocked.run(4).trials, 4U);
  EXPECT_EQ(clocked.run(4).best_ms, 100);
  EXPECT_GE(clocked.run(1).seconds, 4.4);
  EXPECT_LT(clocked.run(1).seconds, 4 + launches);
}

TEST(ClockedRun, NothingIsFoundWhereEverythingFails) {
  const ClockedRun run = Clocked({3}, [](const Point&) { return Observation{{}, 500}; }).run(1);
  EXPECT_FALSE(run.best_ms);
  EXPECT_NEAR(run.seconds, 1.5, 1e-9);
}

TEST(ClockedRun, SlowCompilesOfSlowPointsNeitherHoldTheCompilersNorTheEnd) {
  const Clocked clocked({8, 8, 8}, [](const Point& point) {
    return Observation{valley(point), point[0] > 5 ? 100'000.0 : 500.0};
  });
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const ClockedRun run = clocked.run(4, seed);
    EXPECT_EQ(run.best_ms, 1);
    EXPECT_LT(run.seconds, 40);
  }
}

TEST(ClockedRun, ASlowKernelIsTimedLessOftenThanAQuickOne) {
  const auto trials = [](double scale) {
    const Clocked clocked({8, 8, 8, 8}, [&](const Point& point) {
      return Observation{scale * valley(point), 50};
    });
    std::size_t sum = 0;
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      const ClockedRun run = clocked.run(16, seed);
      EXPECT_EQ(run.best_ms, scale);
      sum += run.trials;
    }
    return sum;
  };
  EXPECT_LT(trials(200), trials(0.1));
}

TEST(ClockedRun, SlowCompilesOnASmallMachineStillGetTheBest) {
  const Clocked clocked({8, 8, 8}, [](const Point& point) { return Observation{valley(point), 30'000}; });
  for (std::uint64_t seed = 0; seed < 4; ++seed) EXPECT_EQ(clocked.run(2, seed).best_ms, 1);
}

TEST(ClockedRun, AValueThatOpensABetterRegionIsFound) {
  // Most of that region is slower than the rest of the space.
  const Clocked clocked({6, 6, 6, 4, 3}, [](const Point& point) {
    return Observation{
        point[4] == 2 ? 0.7 * std::pow(valley({5 - point[0], point[1], point[2]}), 2) : valley(point), 200};
  });
  for (std::uint64_t seed = 0; seed < 6; ++seed) EXPECT_EQ(clocked.run(16, seed).best_ms, 0.7) << seed;
}

}  // namespace
}  // namespace autotune::tuner
