// Which winner a launch gets: that of its own problem, of its class, or of its tag.
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

class OwnDispatch : public Safety {
 protected:
  /// Plants a kernel that is right everywhere, with the given classes of `columns`.
  void plant_classes(const std::string& classes) {
    Plant kernel = plant_with({});
    kernel.keys = "dispatch = { columns = " + classes + " }";
    plant(kernel);
  }

  static Origin origin_at(const Kernel& kernel, int columns) {
    return kernel.lookup({{"columns", columns}}).origin;
  }
};

TEST_P(OwnDispatch, AProblemWithAWinnerOfItsOwnRunsThat) {
  plant(fastest_by(planted::kColumns, 3000));
  project_.json("tune planted.toml --problem columns=2112 --problem columns=4096");
  const Kernel kernel = load("planted");
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(runs(1, kernel, {4096}));
    EXPECT_TRUE(runs(2, kernel, {2112}));
  }
}

TEST_P(OwnDispatch, AListGivesTheInclusiveUpperBoundsOfClasses) {
  plant_classes("[100, 3000]");
  const Kernel kernel = load("planted");
  kernel.tune();
  for (const int columns : {101, 1024, 3000}) EXPECT_EQ(origin_at(kernel, columns), Origin::exact) << columns;
  for (const int columns : {100, 3001}) EXPECT_EQ(origin_at(kernel, columns), Origin::other_size) << columns;
}

TEST_P(OwnDispatch, ClassesPastTheLastBoundArePowersOfTwo) {
  plant_classes("[100, 3000]");
  const Kernel kernel = load("planted");
  kernel.tune({{"columns", 4000}});
  for (const int columns : {3001, 4096}) EXPECT_EQ(origin_at(kernel, columns), Origin::exact) << columns;
  for (const int columns : {3000, 4097}) EXPECT_EQ(origin_at(kernel, columns), Origin::other_size) << columns;
}

TEST_P(OwnDispatch, AnExactSizeIsAClassOfItsOwn) {
  plant_classes("'exact'");
  const Kernel kernel = load("planted");
  kernel.tune();
  EXPECT_EQ(origin_at(kernel, 1024), Origin::exact);
  EXPECT_EQ(origin_at(kernel, 1023), Origin::other_size);
}

TEST_P(OwnDispatch, TagsKeepTheWinnersOfDifferentDataApart) {
  plant(fastest_by(planted::kFirstInput, 0));
  const Shape positive{1024}, negative{.columns = 1024, .x_offset = kNegativeStart};
  {
    const Kernel kernel = load("planted");
    const Kernel tagged = kernel.with_tag("negative");
    kernel.tune_on(stream_, planted_arguments(positive));
    tagged.tune_on(stream_, planted_arguments(negative));
    EXPECT_TRUE(runs(1, kernel, positive));
    EXPECT_TRUE(runs(2, tagged, negative));
  }
  const Kernel later = load("planted", Mode::pinned);
  EXPECT_TRUE(runs(1, later, positive));
  EXPECT_TRUE(runs(2, later.with_tag("negative"), negative));
  EXPECT_NE(later.with_tag("another").lookup().origin, Origin::exact);
  EXPECT_EQ(project_.json("explain planted.toml").at("config").at("VARIANT"), 1);
  EXPECT_EQ(project_.json("explain planted.toml --tag negative").at("config").at("VARIANT"), 2);
}

AUTOTUNE_ON_EACH_DRIVER(OwnDispatch);

class DispatchOfRealKernels : public SafetyOnAGpu {};

TEST_P(DispatchOfRealKernels, EachCountOfWavesRunsItsOwnTile) {
  const Outcome outcome = attempt("tune waves.toml --problem rows=2112 --problem rows=4096");
  if (outcome.status == 1 && judged(outcome.json().at("default"), "over_limit"))
    GTEST_SKIP() << "this GPU has too little shared memory";
  const std::int64_t fewer = best_value(outcome.json(0), "ROWS"), more = best_value(outcome.json(1), "ROWS");
  if (fewer == more) GTEST_SKIP() << "one tile is the best at both sizes on this GPU";
  const Kernel kernel = load("waves");
  EXPECT_EQ(value_in(kernel.lookup({{"rows", 2112}}), "ROWS"), fewer);
  EXPECT_EQ(value_in(kernel.lookup({{"rows", 4096}}), "ROWS"), more);
}

AUTOTUNE_ON_EACH_DRIVER(DispatchOfRealKernels);

}  // namespace
}  // namespace autotune::test
