// A variant with an unstated need serves the launches that suit it, and no others.
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

Plant needing_whole_vectors(planted::Misdeed misdeed) {
  return plant_with({{{{planted::kMultipleOf, planted::kColumns, 4}, "VEC"}}, misdeed});
}

Plant needing_an_aligned_input() {
  return plant_with(
      {{{{planted::kMultipleOf, planted::kAddressOfX, 16}, "VEC"}}, planted::kFaultsMisaligned});
}

/// Whether `guard` has a lesson that is put in words, and that offers `constraint`.
testing::AssertionResult offers(const Json& guard, const char* constraint) {
  for (const Json& lesson : guard.at("lessons").as_array())
    if (lesson.at("constraint") == constraint && !lesson.at("text").as_string().empty())
      return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no lesson offers " << constraint << " in " << serialize(guard);
}

testing::AssertionResult passes_over(const Json& explained, int variant, const char* status) {
  for (const Json& entry : explained.at("passed_over").as_array())
    if (entry.at("config").at("VARIANT") == variant) return judged(entry, status);
  return testing::AssertionFailure() << "it is not passed over: " << serialize(explained);
}

class Guards : public Safety {
 protected:
  Kernel tuned(const Plant& kernel) {
    plant(kernel);
    Kernel result = load("planted");
    result.tune();
    return result;
  }

  [[nodiscard]] Json explained(const std::string& flags) const {
    return project_.json("explain planted.toml " + flags);
  }
};

TEST_P(Guards, ARaggedSizeIsRightAndRoundOnesStayFast) {
  const Kernel kernel = tuned(needing_whole_vectors(planted::kDropsElements));
  for (const int columns : {1024, 512, 2048}) EXPECT_TRUE(runs(1, kernel, {columns}));
  for (const int columns : {1023, 1022, 1001, 1}) EXPECT_TRUE(runs(0, kernel, {columns}));
}

TEST_P(Guards, AVariantThatOverrunsAtRaggedSizesIsKeptFromThem) {
  const Kernel kernel = tuned(needing_whole_vectors(planted::kOverruns));
  EXPECT_TRUE(runs(1, kernel, {1024}));
  EXPECT_TRUE(runs(0, kernel, {1003}));
}

TEST_P(Guards, AMisalignedPointerGetsAVariantThatSuitsIt) {
  const Kernel kernel = tuned(needing_an_aligned_input());
  EXPECT_TRUE(runs(1, kernel, {1024}));
  for (const int offset : {1, 2, 3}) EXPECT_TRUE(runs(0, kernel, {.columns = 1024, .x_offset = offset}));
  EXPECT_TRUE(runs(1, kernel, {1024}));
}

TEST_P(Guards, AfterAMisalignedAccessLesserAlignmentsWaitForVerify) {
  plant(needing_whole_vectors(planted::kFaultsMisaligned));
  EXPECT_TRUE(offers(project_.json("tune planted.toml").at("guards").at(0), "alignment(x) >= 4 * VEC"));
  EXPECT_TRUE(passes_over(explained("--alignment 4"), 1, "unchecked"));
  EXPECT_FALSE(offers(project_.json("verify planted.toml").at("guards").at(0), "alignment(x) >= 4 * VEC"));
  EXPECT_EQ(explained("--alignment 4").at("config").at("VARIANT"), 1);
}

TEST_P(Guards, AStrideIsProbedApartFromTheLengthOfItsRows) {
  using namespace planted;
  const auto expect_right_at_any_stride = [&](const Kernel& kernel, int rows, int columns) {
    for (const int stride : {columns + 1, columns + 4, columns + 64, 2 * columns, 3 * columns, 4 * columns}) {
      const Shape shape{.columns = columns, .rows = rows, .stride = stride};
      EXPECT_TRUE(launch(kernel, shape).right) << shape << "\n" << plant_.spec() << plant_.source();
    }
  };
  for (const Stride stride : {Stride::size, Stride::argument})
    for (const Need need : {Need{kAtMost, kPadding, 0}, Need{kMultipleOf, kStrideOfRoundRows, 4}})
      for (const int width : {192, 256}) {
        Plant packed = plant_with({{{need}}, kMiscalculates});
        packed.sizes = 2;
        packed.stride = stride;
        packed.tuned = {.columns = width, .rows = 16, .stride = width};
        fs::remove(project_.path("cache.db"));
        const Kernel kernel = tuned(packed);
        EXPECT_TRUE(runs(1, kernel, packed.tuned)) << packed.source();
        for (const int rows : {3, 16, 32, 64})
          for (const int columns : {1, 4, 64, 96, 191, 192, 256, 384, 512})
            expect_right_at_any_stride(kernel, rows, columns);
      }
}

TEST_P(Guards, ADefaultThatCannotRunAtTheTunedSizeStillJudgesTheOthers) {
  Plant kernel = needing_whole_vectors(planted::kMiscalculates);
  kernel.variants.push_back(
      {{{{planted::kMultipleOf, planted::kColumns, 4}}}, planted::kMiscalculates, 1, 10});
  plant(kernel);
  edit("planted.toml", "block = 256", "block = '2048 if VARIANT == 0 and columns >= 1024 else 256'");
  EXPECT_EQ(best_value(project_.json("tune planted.toml"), "VARIANT"), 1);
  EXPECT_TRUE(runs(1, load("planted"), {1020}));
  EXPECT_TRUE(runs(0, load("planted"), {1001}));
}

TEST_P(Guards, TheResultSaysWhatWasLearntAndOffersTheConstraint) {
  plant(needing_whole_vectors(planted::kDropsElements));
  const Json result = project_.json("tune planted.toml");
  EXPECT_EQ(result.at("checked"), true);
  EXPECT_EQ(result.at("checks"), Json(boost::json::array{"outputs", "probes"}));
  const Json& guard = result.at("guards").at(0);
  EXPECT_EQ(guard.at("config"), result.at("best").at("config"));
  EXPECT_TRUE(mentions(guard.at("covers"), {"columns"}));
  EXPECT_TRUE(offers(guard, "columns % VEC == 0"));
  EXPECT_TRUE(offers(explained("").at("guard"), "columns % VEC == 0"));
  EXPECT_EQ(explained("--problem columns=1023").at("config").at("VARIANT"), 0);
}

TEST_P(Guards, ExplainFollowsTheAlignmentThatItIsGiven) {
  plant(needing_an_aligned_input());
  EXPECT_TRUE(offers(project_.json("tune planted.toml").at("guards").at(0), "alignment(x) >= 4 * VEC"));
  EXPECT_EQ(explained("").at("config").at("VARIANT"), 1);
  EXPECT_EQ(explained("--alignment 4").at("config").at("VARIANT"), 0);
  EXPECT_EQ(explained("--alignment x=4,y=16").at("config").at("VARIANT"), 0);
}

TEST_P(Guards, ADefaultThatFaultsAtOddSizesStillJudgesTheOthersAtEvenOnes) {
  const PlantedVariant wrong_when_large{{{{planted::kAtMost, planted::kColumns, 1500}}},
                                        planted::kMiscalculates};
  const Kernel kernel =
      tuned({.variants = {{{{{planted::kMultipleOf, planted::kColumns, 2}}}, planted::kFaultsUnmapped, 1, 60},
                          wrong_when_large,
                          wrong_when_large},
             .tuned{1001}});
  EXPECT_TRUE(launch(kernel, {1001}).right);
  for (const int columns : {2048, 4096, 60000}) EXPECT_TRUE(runs(0, kernel, {columns}));
}

TEST_P(Guards, EachLaunchGetsItsOwnNearestValidDefaultInAnyOrder) {
  plant({.variants = {{}, {}, {}, {}},
         .constraints = {"VARIANT != 0 or columns % 8 == 0", "VARIANT != 1 or columns % 4 == 0",
                         "VARIANT != 2 or columns % 2 == 0"}});
  const Kernel kernel = load("planted");
  for (const int columns : {1001, 1002, 1004, 1008, 1003, 1012, 1006})
    EXPECT_TRUE(runs(3 - std::min(std::countr_zero(static_cast<unsigned>(columns)), 3), kernel, {columns}));
}

TEST_P(Guards, ASizeBeyondAllChecksRunsTheDefault) {
  const Kernel kernel = tuned(plant_with({}));
  EXPECT_TRUE(runs(0, kernel, {kMostElements}));
  EXPECT_TRUE(passes_over(explained(fmt::format("--problem columns={}", kMostElements)), 1, "unchecked"));
}

TEST_P(Guards, WhatWasFoundWrongAtASizeNeverRunsThere) {
  project_.tune(scripted_spec("BLOCK = [128, 256]\nFAULT = [0, 5]\nONLY_AT = [3000]"),
                "--problem n=4096 --problem n=3000");
  const Kernel kernel = load("axpy");
  EXPECT_EQ(value_in(kernel.tune({{"n", 3000}}), "FAULT"), kNoFault);
  EXPECT_TRUE(adds_one(kernel, 3000));
  EXPECT_EQ(value_in(kernel.lookup({{"n", 4096}}), "FAULT"), kSkipsOne);
}

TEST_P(Guards, AFallbackIsCheckedToo) {
  Plant three = plant_with({});
  three.variants.push_back(
      {{{{planted::kMultipleOf, planted::kColumns, 2}}}, planted::kDropsElements, 1, 20});
  three.constraints = {"VARIANT != 1 or columns % 4 == 0"};
  three.keys = "verify = { problems = [{ columns = 1001 }, { columns = 1004 }] }";
  const Kernel kernel = tuned(three);
  EXPECT_TRUE(runs(1, kernel, {1024}));
  EXPECT_TRUE(runs(0, kernel, {1001}));
  EXPECT_TRUE(launch(kernel, {1002}).right);
}

TEST_P(Guards, AConstraintOnAlignmentIsTestedAtEachLaunch) {
  // The variant is right everywhere, so nothing but the constraint keeps it from a launch.
  Plant constrained = plant_with({});
  constrained.constraints = {"VARIANT == 0 or alignment(x) >= 16"};
  const Kernel kernel = tuned(constrained);
  EXPECT_TRUE(runs(1, kernel, {1024}));
  EXPECT_TRUE(runs(0, kernel, {.columns = 1024, .x_offset = 2}));
  EXPECT_TRUE(runs(1, kernel, {.columns = 1024, .x_offset = 4}));
  EXPECT_TRUE(runs(1, kernel, {.columns = 1024, .y_offset = 1}));
  EXPECT_EQ(explained("--alignment x=8,y=16").at("config").at("VARIANT"), 0);
  EXPECT_EQ(explained("--alignment x=16,y=4").at("config").at("VARIANT"), 1);
}

TEST_P(Guards, CompleteConstraintsLetAWinnerBeBorrowedAtAnySize) {
  Plant complete = plant_with({});
  complete.constraints = {"VARIANT == 0 or columns % 4 == 0"};
  complete.keys = "verify = { constraints_complete = true }";
  const Kernel kernel = tuned(complete);
  EXPECT_TRUE(runs(1, kernel, {kMostElements}));
  EXPECT_EQ(kernel.lookup({{"columns", kMostElements}}).origin, Origin::other_size);
  EXPECT_TRUE(runs(0, kernel, {kMostElements - 1}));
}

TEST_P(Guards, AFailedCheckVetoesEvenWhereConstraintsAreSaidToBeComplete) {
  Plant mistaken = plant_with({{{{planted::kAtMost, planted::kColumns, 100'000}}}});
  mistaken.keys = "verify = { constraints_complete = true }";
  plant(mistaken);
  project_.json("tune planted.toml");
  EXPECT_EQ(project_.json("verify planted.toml --problem columns=200000").at("config").at("VARIANT"), 0);
  EXPECT_TRUE(passes_over(explained("--problem columns=200000"), 1, "vetoed"));
  const Kernel kernel = load("planted");
  EXPECT_TRUE(runs(0, kernel, {200'000}));
  EXPECT_TRUE(runs(1, kernel, {1024}));
}

AUTOTUNE_ON_EACH_DRIVER(Guards);

class GuardsOfRealKernels : public SafetyOnAGpu {
 protected:
  /// Launches "rms" with one of its four buffers an element past an aligned address, or none if `shifted` is
  /// negative. With ones in x and res and threes in w, res becomes 2 and out becomes 3.
  testing::AssertionResult normalises(const Kernel& kernel, int shifted) {
    using Halves = std::vector<std::uint16_t>;
    constexpr int kRowCount = 256, kHidden = 4096, kCount = kRowCount * kHidden;
    constexpr std::uint16_t kOne = 0x3F80, kTwo = 0x4000, kThree = 0x4040;
    const auto buffer = [&](int index, std::uint16_t value) {
      return upload(Halves(kCount + 1, value)) + (index == shifted ? 1 : 0);
    };
    std::uint16_t *out = buffer(0, 0), *res = buffer(2, kOne);
    kernel(stream_, kRowCount, kHidden, kHidden, 1e-6F, out, buffer(1, kOne), res, buffer(3, kThree));
    if (download(res, kCount) == Halves(kCount, kTwo) && download(out, kCount) == Halves(kCount, kThree))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the result is wrong";
  }
};

TEST_P(GuardsOfRealKernels, AVariantThatDropsTheTailServesOnlyRoundSizes) {
  const Kernel kernel = load("tail");
  EXPECT_EQ(value_in(kernel.tune(), "VEC"), 4);
  for (const int n : {1'048'576, 1'048'575, 1'048'574, 1'000'003, 1'000'000, 3})
    EXPECT_TRUE(doubles(kernel, {n}));
  EXPECT_EQ(value_in(kernel.lookup(), "VEC"), 4);
}

TEST_P(GuardsOfRealKernels, WideLoadsAreKeptFromRaggedRowsAndMisalignedPointers) {
  const Json result = project_.json("tune width.toml");
  EXPECT_EQ(best_value(result, "VEC"), 4);
  EXPECT_TRUE(offers(result.at("guards").at(0), "columns % VEC == 0"));
  EXPECT_TRUE(offers(result.at("guards").at(0), "alignment(x) >= 4 * VEC"));
  const Kernel kernel = load("width");
  for (const Shape& shape : {Shape{1024, 512}, Shape{1023, 512}, Shape{1022, 512}, Shape{1001, 511},
                             Shape{.columns = 1024, .rows = 512, .x_offset = 1},
                             Shape{.columns = 1024, .rows = 512, .y_offset = 1},
                             Shape{.columns = 1024, .rows = 512, .x_offset = 2, .y_offset = 2}})
    EXPECT_TRUE(
        doubles(shape, [&](const float* x, float* y) { kernel(stream_, shape.rows, shape.columns, x, y); }));
  EXPECT_EQ(value_in(kernel.lookup(), "VEC"), 4);
}

TEST_P(GuardsOfRealKernels, AnyOneBufferOfANormalisationMayBeMisaligned) {
  const Kernel kernel = load("rms");
  EXPECT_EQ(value_in(kernel.tune(), "VEC"), 8);
  for (int shifted = -1; shifted < 4; ++shifted) EXPECT_TRUE(normalises(kernel, shifted)) << shifted;
  EXPECT_EQ(value_in(kernel.lookup(), "VEC"), 8);
}

TEST_P(GuardsOfRealKernels, TuningTwoSizesOfAClassKeepsEachFromWhatIsWrongThere) {
  project_.json("tune tail.toml --problem n=1048576 --problem n=1000003");
  const Kernel kernel = load("tail");
  EXPECT_TRUE(doubles(kernel, {1'000'003}));
  EXPECT_EQ(value_in(kernel.lookup({{"n", 1'048'576}}), "VEC"), 4);
}

TEST_P(GuardsOfRealKernels, AFallbackThatWasNoFinalistDoesNotRunUnchecked) {
  const Kernel kernel = load("tail_verified");
  EXPECT_EQ(value_in(kernel.tune(), "VEC"), 4);
  for (const int n : {1'048'575, 1'048'574, 1001}) EXPECT_TRUE(doubles(kernel, {n}));
}

TEST_P(GuardsOfRealKernels, NothingThatGoesPastABufferRunsAtARaggedSize) {
  const Kernel kernel = load("over");
  EXPECT_NE(value_in(kernel.tune({{"n", 1'048'576}}), "BUG"), 0);
  EXPECT_TRUE(doubles(kernel, {1'000'003}));
  EXPECT_EQ(value_in(kernel.lookup({{"n", 1'000'003}}), "BUG"), 0);
}

TEST_P(GuardsOfRealKernels, AReadPastABufferIsCaughtAtTheTunedSize) {
  edit("over.toml", "[0, 1, 2, 3]", "[0, 2, 3]");
  project_.json("tune over.toml");
  EXPECT_EQ(value_in(load("over").lookup(), "BUG"), 0);
}

AUTOTUNE_ON_EACH_DRIVER(GuardsOfRealKernels);

}  // namespace
}  // namespace autotune::test
