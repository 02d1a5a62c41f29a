#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "tuner/formats/load.hpp"
#include "tuner/search/stopping.hpp"

namespace autotune::tuner {
namespace {

/// Spaces of `count` parameters with the values 1 to 10, whose time is least where all are 7.
class GuidedSearch : public testing::Test {
 protected:
  void make_space(int count, const std::string& constraint = "True") {
    std::string text =
        "kernel = 'k'\nconstraints = ['" + constraint + "']\n[launch]\nblock = 1\ngrid = 1\n[params]\n";
    for (int i = 0; i < count; ++i) text += "P" + std::to_string(i) + " = 'range(1, 11)'\n";
    spec_ = parse_spec(text, "bowl.toml", {});
    space_.emplace(Binding(spec_, jit::absent_device("sm_90"), {}));
  }

  static std::optional<double> bowl(const Point& point) {
    double time = 1;
    for (const std::uint32_t index : point) time += std::pow(std::log((index + 1) / 7.0), 2);
    return time;
  }

  struct Outcome {
    std::vector<Point> asked;
    double best = HUGE_VAL;
    std::size_t failures = 0;
    bool converged = false;
  };

  /// Keeps `options.width` points out, and tells the oldest first.
  Outcome search(const StrategyOptions& options, std::size_t most,
                 std::optional<double> (*time_of)(const Point&) = bowl) const {
    const auto strategy = make_strategy(*space_, options);
    Outcome outcome;
    for (std::deque<Point> out;; out.pop_front()) {
      while (out.size() < options.width && outcome.asked.size() < most) {
        const auto point = strategy->ask();
        if (!point) break;
        out.push_back(outcome.asked.emplace_back(*point));
      }
      if (out.empty()) break;
      const auto time = time_of(out.front());
      strategy->tell(out.front(), {time, 1000});
      outcome.best = std::min(outcome.best, time.value_or(HUGE_VAL));
      outcome.failures += time ? 0 : 1;
    }
    outcome.converged = strategy->converged();
    return outcome;
  }

  /// Every seventh point of the space, timed as here or the other way round.
  [[nodiscard]] Prior prior(bool misleading) const {
    Prior trials;
    for (std::uint64_t i = 0; i < *space_->size(); i += 7) {
      const double time = *bowl(space_->at(i));
      trials.push_back({space_->at(i), {misleading ? 1 / time : time}});
    }
    return trials;
  }

  Spec spec_;
  std::optional<Space> space_;
};

TEST_F(GuidedSearch, StopsByItselfAtTheBestHavingTriedLittle) {
  make_space(4);
  for (const std::size_t width : {1U, 16U}) {
    const Outcome outcome = search({.width = width}, 10'000);
    EXPECT_TRUE(outcome.converged);
    EXPECT_LT(outcome.asked.size(), 300U);
    EXPECT_LT(outcome.best, 1.02);
  }
}

TEST_F(GuidedSearch, TheSurroundingsOfAPointAreItsLinesAndItsTrades) {
  make_space(2, "P0 != 2");
  Random random(0);
  const std::set<Point> around = surroundings(*space_, {2, 3}, random);  // The values are 3 and 4.
  EXPECT_EQ(around.size(), 8U + 9U + 2U);
  for (const Point& point : {Point{9, 3}, Point{2, 0}, Point{3, 2}, Point{5, 1}})
    EXPECT_TRUE(around.contains(point));
}

TEST_F(GuidedSearch, ASeedRepeatsASearchAndAnotherDoesNot) {
  make_space(4);
  EXPECT_EQ(search({.seed = 5}, 30).asked, search({.seed = 5}, 30).asked);
  EXPECT_NE(search({.seed = 5}, 30).asked, search({.seed = 6}, 30).asked);
}

TEST_F(GuidedSearch, WithABudgetItReachesEveryValidPointOnce) {
  make_space(2, "P0 + P1 != 11");
  const Outcome outcome = search({.width = 4, .budgeted = true}, 1000);
  EXPECT_EQ(outcome.asked.size(), 90U);
  EXPECT_EQ(std::set<Point>(outcome.asked.begin(), outcome.asked.end()).size(), 90U);
  for (const Point& point : outcome.asked) EXPECT_TRUE(space_->contains(point));
}

TEST_F(GuidedSearch, EnumeratesASmallSpace) {
  make_space(2, "P0 <= 6");
  EXPECT_EQ(search({}, 1000).asked.size(), 60U);
}

TEST_F(GuidedSearch, StopsWhenOnlyHopelessPointsAreLeftThoughTrialsAreCheap) {
  make_space(2);
  const auto strategy = make_strategy(*space_, {});
  std::set<Point> asked;
  while (const auto point = strategy->ask()) {
    asked.insert(*point);
    strategy->tell(*point, {std::pow(*bowl(*point), 2) / 100});
  }
  EXPECT_TRUE(asked.contains({6, 6}));
  EXPECT_LT(asked.size(), 80U);
}

TEST_F(GuidedSearch, WaitsForAPromisingPointButNotForAFarPoint) {
  make_space(2);
  for (const Point& late : {Point{6, 6}, Point{0, 0}}) {
    const auto strategy = make_strategy(*space_, {});
    strategy->claim(late);
    while (const auto point = strategy->ask()) strategy->tell(*point, {bowl(*point), 100});
    EXPECT_EQ(strategy->converged(), late[0] == 0);
  }
}

TEST_F(GuidedSearch, AfterAStallTheSamePromiseCountsOnlyBesideALeader) {
  make_space(2);
  Prospects prospects(*space_, {});
  StoppingRule rule(*space_, {});
  // The times rise from the first point on, so the leaders are {0, 0} to {0, 3}.
  for (std::uint32_t i = 0; i < 100; ++i) {
    const Point point{i / 10, i % 10};
    if (point == Point{1, 3} || point == Point{1, 4}) continue;
    const Observation observation{1 + i / 1000.0, 100};
    prospects.take(point);
    rule.tell(point, observation, prospects.tell(point, observation));
  }
  Random random(0);
  ASSERT_TRUE(prospects.rate(random));
  const auto is_worth = [&](const Point& point) {
    Prospect prospect = prospects.at(point);
    prospect.speed = 0.99;
    prospect.deviation = 0.3;
    return rule.is_worth_its_time(prospects, prospect);
  };
  EXPECT_TRUE(is_worth({1, 3}));
  EXPECT_FALSE(is_worth({1, 4}));
}

TEST_F(GuidedSearch, StopsAtOnceAtTheMemorysLimitUnlessTheBytesAreWrong) {
  make_space(4);
  const auto flat = [](const Point& point) { return std::optional(1 + 0.001 * point[0]); };
  const std::size_t unlimited = search({}, 1000, flat).asked.size();
  EXPECT_GE(unlimited, 12U);
  EXPECT_EQ(search({.floor_ms = 0.95}, 1000, flat).asked.size(), 4U);
  EXPECT_LT(search({.floor_ms = 0.86}, 1000, flat).asked.size(), 12U);
  EXPECT_EQ(search({.floor_ms = 0.7}, 1000, flat).asked.size(), unlimited);
  EXPECT_EQ(search({.floor_ms = 1.2}, 1000, flat).asked.size(), unlimited);
}

TEST_F(GuidedSearch, NeverAsksForAPointThatCannotLaunchWhileOthersAreLeft) {
  make_space(3);
  const auto launch_of = [](const Point& point) { return LaunchFacts{.fits = point[0] < 7}; };
  const Outcome outcome = search({.launch_of = launch_of}, 1000);
  for (const Point& point : outcome.asked) EXPECT_LT(point[0], 7U);
  EXPECT_LT(outcome.best, 1.02);
}

TEST_F(GuidedSearch, TimesAVariantThatSpillsAfterOneThatDoesNot) {
  make_space(2);
  for (const std::size_t spilling : {0U, 1U}) {
    const auto strategy = make_strategy(*space_, {.budgeted = true});
    const std::vector<Point> waiting{{6, 5}, {5, 6}};
    for (std::uint32_t i = 0; i < 10; ++i) {
      strategy->claim({i, i});
      strategy->tell({i, i}, {bowl({i, i})});
    }
    for (const std::size_t i : {0U, 1U}) {
      strategy->claim(waiting[i]);
      strategy->note(waiting[i], {.spills = i == spilling});
    }
    EXPECT_EQ(strategy->pick(waiting), 1 - spilling);
  }
}

TEST_F(GuidedSearch, LearnsWhereAParameterDoesNotChangeTheCode) {
  make_space(3);
  Twins twins(*space_);
  // The last value matters only where the first is 9.
  for (const Point& point :
       {Point{0, 0, 0}, {0, 0, 1}, {0, 1, 0}, {0, 1, 5}, {9, 0, 0}, {9, 0, 1}, {0, 4, 4}, {9, 4, 4}})
    twins.add(point, fmt::format("{} {} {}", point[0], point[1], point[0] == 9 ? point[2] : 0));
  EXPECT_TRUE(twins.suspects({0, 4, 7}));
  EXPECT_FALSE(twins.suspects({9, 4, 7}));
  EXPECT_FALSE(twins.suspects({0, 7, 4})) << "no point has that code yet";
}

TEST_F(GuidedSearch, LearnsWhatACompileCosts) {
  make_space(3);
  CostModel costs(*space_);
  const auto cost = [](const Point& point) { return 100.0 * (point[0] + 1) * (point[1] == 3 ? 4 : 1); };
  for (std::uint64_t i = 0; i < 1000; i += 7) costs.add(space_->at(i), cost(space_->at(i)));
  for (const Point& point : {Point{0, 0, 9}, {9, 1, 0}, {5, 3, 5}})
    EXPECT_NEAR(costs.predict(point) / cost(point), 1, 0.25);
}

TEST(Features, StepsGoBySizeAndNotByTheOrderOfAList) {
  const Spec spec =
      parse_spec("kernel = 'k'\n[launch]\nblock = 1\ngrid = 1\n[params]\nA = [256, 64, 128]\nB = ['x', 'y']",
                 "k.toml", {});
  const Features features(Space(Binding(spec, jit::absent_device("sm_90"), {})), {});
  EXPECT_EQ(features.steps({0, 0}, {2, 0}), 1);
  EXPECT_EQ(features.steps({0, 0}, {1, 1}), 3);
}

TEST_F(GuidedSearch, LearnsToAvoidFailures) {
  make_space(4);
  const auto mostly_failing = [](const Point& point) { return point[0] < 6 ? std::nullopt : bowl(point); };
  const Outcome guided = search({.budgeted = true}, 80, mostly_failing);
  EXPECT_LT(2 * guided.failures,
            search({.kind = StrategyKind::random, .budgeted = true}, 80, mostly_failing).failures);
}

TEST_F(GuidedSearch, GivesUpWhereEverythingFails) {
  make_space(4);
  EXPECT_EQ(search({}, 10'000, [](const Point&) { return std::optional<double>(); }).failures, 200U);
}

TEST_F(GuidedSearch, AGoodPriorStartsItAndAMisleadingOneCostsLittle) {
  make_space(4);
  EXPECT_LT(search({.budgeted = true, .priors = {prior(false)}}, 1).best, 1.05);
  EXPECT_GT(search({.budgeted = true, .priors = {prior(true)}}, 1).best, 5);
  EXPECT_LT(search({.budgeted = true, .priors = {prior(true)}}, 40).best, 1.1);
}

TEST_F(GuidedSearch, WorksInASpaceTooLargeToList) {
  make_space(12, "(P0 + P1 + P2 + P3 + P4 + P5 + P6 + P7 + P8 + P9 + P10 + P11) % 3 == 0");
  ASSERT_FALSE(space_->size());
  const Outcome guided = search({.budgeted = true}, 60);
  for (const Point& point : guided.asked) EXPECT_TRUE(space_->contains(point));
  EXPECT_LT(guided.best, search({.kind = StrategyKind::random, .budgeted = true}, 60).best);
}

}  // namespace
}  // namespace autotune::tuner
