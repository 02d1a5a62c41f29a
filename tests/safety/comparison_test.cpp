// Right kernels whose outputs differ can be tuned, and the hint names the key that allows it.
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

constexpr const char* kNotCompared = "compare = \"none\"";

class Comparisons : public Safety {};

TEST_P(Comparisons, AnOutputMayComeInAnyOrder) {
  Plant reversing = plant_with(always(planted::kReverses));
  plant(reversing);
  EXPECT_TRUE(mentions(attempt("tune planted.toml").err, {"largest difference", "any_order"}));

  reversing.variants.push_back(always(planted::kMiscalculates));
  plant(reversing);
  edit("planted.toml", "'out'", "'out', compare = 'any_order'");
  const Json result = project_.json("tune planted.toml");
  EXPECT_EQ(best_value(result, "VARIANT"), 1);
  EXPECT_TRUE(judged(trial_with(result, "VARIANT", 2), "wrong_result"));
}

TEST_P(Comparisons, AShareOfMismatchesMayBeAllowed) {
  Plant sloppy = plant_with(always(planted::kMiscalculates, 1));
  plant(sloppy);
  EXPECT_TRUE(mentions(attempt("tune planted.toml").err, {"largest difference", "mismatches"}));

  sloppy.variants.push_back(always(planted::kMiscalculates, 20));
  plant(sloppy);
  edit("planted.toml", "'out'", "'out', mismatches = 0.01");
  const Json result = project_.json("tune planted.toml");
  EXPECT_EQ(best_value(result, "VARIANT"), 1);
  EXPECT_TRUE(judged(trial_with(result, "VARIANT", 2), "wrong_result"));
}

TEST_P(Comparisons, AnOutputThatIsNotComparedIsStillGuarded) {
  plant({{slow_variant(), always(planted::kMiscalculates, 1024), always(planted::kOverruns)}});
  edit("planted.toml", "'out'", "'out', compare = 'none'");
  const Json result = project_.json("tune planted.toml");
  EXPECT_EQ(best_value(result, "VARIANT"), 1);
  EXPECT_NE(trial_with(result, "VARIANT", 2).at("status"), "ok");
  EXPECT_EQ(launch(load("planted"), {1024}).variant, 1);
}

AUTOTUNE_ON_EACH_DRIVER(Comparisons);

class ComparisonsOfRealKernels : public SafetyOnAGpu {
 protected:
  struct Remedy {
    std::string hint;
    std::string key;
  };

  /// Expects that tuning `spec` hints at one of `remedies`, and that every variant is right with the first
  /// of them that it hints at.
  void expect_a_hint_that_helps(const std::string& spec, const std::vector<Remedy>& remedies) const {
    const std::string hint = attempt("tune " + spec).err;
    EXPECT_TRUE(mentions(hint, {"largest difference"}));
    const auto named = std::find_if(remedies.begin(), remedies.end(),
                                    [&](const Remedy& remedy) { return mentions(hint, {remedy.hint}); });
    ASSERT_TRUE(named != remedies.end()) << hint;
    edit(spec, "access = \"out\"", "access = 'out', " + named->key);
    EXPECT_TRUE(all_trials_ok(project_.json("tune " + spec)));
    EXPECT_EQ(project_.json("explain " + spec).at("origin"), "exact");
  }
};

TEST_P(ComparisonsOfRealKernels, AReferenceThatDiffersFromItselfIsReported) {
  EXPECT_TRUE(ends_with(project_.run("tune unordered.toml"), 1, {"differs from itself"}));
}

TEST_P(ComparisonsOfRealKernels, ACompactionIsTunedInAnyOrder) {
  expect_a_hint_that_helps("unordered.toml", {{"any_order", "compare = 'any_order'"}});
}

TEST_P(ComparisonsOfRealKernels, AnArgmaxWithTiesIsTunedUncompared) {
  expect_a_hint_that_helps("ties.toml", {{kNotCompared, kNotCompared}});
}

TEST_P(ComparisonsOfRealKernels, ADropoutIsTunedUncomparedOrWithMismatches) {
  expect_a_hint_that_helps("dropout.toml",
                           {{kNotCompared, kNotCompared}, {"mismatches", "mismatches = 0.25"}});
}

TEST_P(ComparisonsOfRealKernels, AQuantisationIsTunedWithRoomForItsRounding) {
  expect_a_hint_that_helps("quantize.toml", {{"atol", "atol = 1"}, {"mismatches", "mismatches = 0.01"}});
}

AUTOTUNE_ON_EACH_DRIVER(ComparisonsOfRealKernels);

}  // namespace
}  // namespace autotune::test
