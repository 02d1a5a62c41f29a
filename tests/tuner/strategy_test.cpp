#include <set>

#include "tests/tuner/specs.hpp"
#include "tuner/search/strategy.hpp"

namespace autotune::tuner {
namespace {

std::vector<Point> order_of(const Space& space, const StrategyOptions& options, const Point& claimed) {
  const auto strategy = make_strategy(space, options);
  std::vector<Point> order{strategy->ask().value()};
  if (order[0] != claimed) {
    strategy->claim(claimed);
    order.push_back(claimed);
  }
  while (const auto point = strategy->ask()) {
    order.push_back(*point);
    strategy->tell(*point, {1.0, 1.0 + (*point)[0]});
  }
  return order;
}

TEST(Strategies, VisitEachPointOnceInAnOrderThatTheSeedDecides) {
  const Spec spec = space_spec("'a != b'", "a = 'range(25)'\nb = 'range(25)'");
  const Space space(on_sm90(spec));
  for (const char* name : {"exhaustive", "random"}) {
    const StrategyKind kind = strategy_named(name);
    const std::vector<Point> order = order_of(space, {kind, 1, 8}, {0, 1});
    EXPECT_EQ(order.size(), 600U);
    EXPECT_EQ(std::set<Point>(order.begin(), order.end()).size(), 600U);
    for (const Point& point : order) ASSERT_NE(point[0], point[1]);
    EXPECT_EQ(order, order_of(space, {kind, 1, 8}, {0, 1}));
    EXPECT_NE(order, order_of(space, {kind, 2, 8}, {0, 1}));
  }
}

TEST(Strategies, AHugeSpaceNeedsABudget) {
  const Spec spec = space_spec("", "a = 'range(9999)'\nb = 'range(9999)'");
  const Space space(on_sm90(spec));
  EXPECT_REFUSED(make_strategy(space, {StrategyKind::exhaustive}), "give a --budget");
  EXPECT_TRUE(make_strategy(space, {.kind = StrategyKind::random, .budgeted = true})->ask());
  EXPECT_REFUSED(strategy_named("rnadom"), "did you mean 'random'?");
}

}  // namespace
}  // namespace autotune::tuner
