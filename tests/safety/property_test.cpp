// Kernels with planted needs are tuned with default settings, and then launched anywhere.
//
// AUTOTUNE_TEST_KERNELS sets how many kernels there are, and AUTOTUNE_TEST_SEED the seed of the first. The
// others take the seeds that follow, so a kernel can be run again alone.
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

constexpr int kLaunchesOfAKernel = 100;

/// A guard that admits only the tuned shape gets none of the launches that are counted.
constexpr double kLeastShareServed = 0.2;

std::uint64_t number_from(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr && *text != '\0' ? std::stoull(text) : otherwise;
}

bool suits_a_fast_variant(const Plant& plant, const Shape& shape) {
  return std::any_of(plant.variants.begin() + 1, plant.variants.end(),
                     [&](const PlantedVariant& variant) { return variant.suits(shape); });
}

class PlantedNeeds : public Safety {
 protected:
  /// Stops at the first launch that is wrong.
  void tune_and_launch(Generator& generator, bool has_spec) {
    Plant planted = generator.plant();
    for (PlantedVariant& variant : planted.variants)
      for (PlantedNeed& need : variant.needs) need.parameter.resize(has_spec ? need.parameter.size() : 0);
    plant(planted);
    latest_ = plant_.tuned;
    const Kernel kernel =
        has_spec ? load("planted") : Session(options(Mode::best_known)).kernel(sketch_of_plant());
    has_spec ? kernel.tune() : kernel.tune_on(stream_, planted_arguments(plant_.tuned));
    const Launched at_home = launch(kernel, plant_.tuned);
    ASSERT_TRUE(at_home.right);
    EXPECT_NE(at_home.variant, 0) << "the tuned shape runs the default";
    for (int i = 0; i < kLaunchesOfAKernel; ++i) {
      latest_ = generator.next_launch();
      const Launched launched = launch(kernel, latest_);
      ASSERT_TRUE(launched.right) << "VARIANT=" << launched.variant;
      if (latest_ == plant_.tuned || !suits_a_fast_variant(plant_, latest_)) continue;
      ++suited_;
      if (launched.variant != 0) ++served_;
    }
  }

  void try_kernels(bool has_spec) {
    const std::uint64_t first = number_from("AUTOTUNE_TEST_SEED", 1);
    const std::uint64_t kernels = number_from("AUTOTUNE_TEST_KERNELS", 12);
    for (std::uint64_t seed = first; seed < first + kernels; ++seed) {
      Generator generator(seed);
      SCOPED_TRACE(fmt::format("seed {}\n{}{}", seed, generator.plant().spec(), generator.plant().source()));
      try {
        tune_and_launch(generator, has_spec);
      } catch (const Error& error) {
        // A fault ends the context, so no later kernel could run.
        FAIL() << "at " << latest_ << ": " << error.what();
      }
    }
    fmt::print("{} kernels from seed {}: {} of {} launches that suit a fast variant got one ({}%)\n", kernels,
               first, served_, suited_, 100 * served_ / std::max(suited_, 1));
    EXPECT_GE(served_, kLeastShareServed * suited_);
  }

  Shape latest_;
  int suited_ = 0;
  int served_ = 0;
};

TEST_P(PlantedNeeds, NoLaunchIsWrongAndThoseThatSuitAFastVariantOftenGetIt) { try_kernels(true); }

TEST_P(PlantedNeeds, TheSameHoldsWithoutASpec) { try_kernels(false); }

AUTOTUNE_ON_EACH_DRIVER(PlantedNeeds);

// Without this, a change to the generator could leave the property with nothing to find.
TEST(PlantedNeedsGenerator, LaunchesFallOnBothSidesOfEveryKindOfNeed) {
  // The key is a need's demand and subject, and whether it holds.
  std::map<std::tuple<int, int, bool>, int> launches;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    Generator generator(seed);
    const Plant& plant = generator.plant();
    for (const PlantedVariant& variant : plant.variants) EXPECT_TRUE(variant.suits(plant.tuned)) << seed;
    for (int i = 0; i < kLaunchesOfAKernel; ++i) {
      const planted::Call call = generator.next_launch().call();
      for (const auto& [need, parameter] : plant.variants[1].needs)
        ++launches[{need.demand, need.subject, planted::holds(need, call)}];
    }
  }
  // Eight subjects can need a multiple, and four an upper or a lower bound.
  EXPECT_EQ(launches.size(), 2U * (8 + 4 + 4));
  for (const auto& [kind, count] : launches) EXPECT_GE(count, 20) << testing::PrintToString(kind);
}

}  // namespace
}  // namespace autotune::test
