// A kernel that is right everywhere keeps its speed far from the sizes at which it was tuned.
#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

class Reach : public Safety {
 protected:
  void tune_at_256_rows() {
    Plant right = plant_with({});
    right.sizes = 2;
    right.tuned = {4, 256};
    plant(right);
    project_.json("tune planted.toml");
  }

  /// The stand-in does a launch's work on the host, so there only some of the larger counts are launched.
  void expect_tuned_at_every_count(const Kernel& kernel) {
    constexpr int kMostRows = 16'384;
    for (int count = 1; count <= kMostRows; ++count) {
      ASSERT_EQ(value_in(kernel.lookup({{"rows", count}}), "VARIANT"), 1) << count;
      if (!real() && count > 512 && count % 61 != 0 && count != kMostRows) continue;
      ASSERT_TRUE(runs(1, kernel, {4, count}));
    }
  }
};

TEST_P(Reach, EveryCountOfRowsRunsATunedConfiguration) {
  tune_at_256_rows();
  const Kernel kernel = load("planted");
  expect_tuned_at_every_count(kernel);
  for (const int count : {1, 255, 256, 16'384})
    EXPECT_TRUE(
        runs(1, kernel, {.columns = 4, .rows = count, .x_offset = 1, .y_offset = 3, .note_offset = 1}));
}

TEST_P(Reach, EveryCountOfRowsRunsATunedConfigurationFromAnExportOfAnotherDriver) {
  tune_at_256_rows();
  sql("UPDATE tunings SET driver = '470.57.02'");
  project_.json("cache export exported.db");
  Options deployed = options(Mode::pinned);
  deployed.cache = project_.path("empty.db");
  deployed.shared_caches = {project_.path("exported.db")};
  const Kernel kernel = Session(deployed).kernel(project_.path("planted.toml"));
  EXPECT_EQ(kernel.lookup().origin, Origin::other_gpu);
  expect_tuned_at_every_count(kernel);
}

TEST_P(Reach, TwoLaunchesThatWereTunedOnVouchForTheirWholeClass) {
  plant(plant_with({}));
  const Kernel kernel = load("planted");
  for (const int columns : {3001, 4001}) kernel.tune_on(stream_, planted_arguments({columns}));
  for (const int columns : {2049, 3500, 4096}) EXPECT_TRUE(runs(1, kernel, {columns}));
}

AUTOTUNE_ON_EACH_DRIVER(Reach);

class ReachOfRealKernels : public SafetyOnAGpu {
 protected:
  /// A product of a CSR matrix and a vector, on the GPU. Small whole numbers keep it exact.
  struct SparseProduct {
    std::vector<Arg> arguments;
    Floats expected;
    float* y;
    int* note;
  };

  SparseProduct sparse_product(int count) {
    std::vector<int> starts{0}, columns;
    Floats values, x(count), expected(count, 0);
    for (int i = 0; i < count; ++i) x[i] = static_cast<float>(i % 7 - 3);
    for (int row = 0; row < count; ++row) {
      for (int i = 0; i <= row % 23; ++i) {
        columns.push_back((row * 31 + i * 97) % count);
        values.push_back(static_cast<float>(1 + i % 3));
        expected[row] += values.back() * x[columns.back()];
      }
      starts.push_back(static_cast<int>(columns.size()));
    }
    float* y = upload(Floats(count, -1));
    int* identity = upload(std::vector<int>{-1});
    return {
        args(count, starts.back(), upload(starts), upload(columns), upload(values), upload(x), y, identity),
        expected, y, identity};
  }
};

TEST_P(ReachOfRealKernels, AThirdSparseMatrixOfAClassRunsTuned) {
  // All three have from 2049 to 4096 rows, and from 32,769 to 65,536 entries.
  const Kernel kernel = load("sparse");
  for (const int count : {3001, 4001}) kernel.tune_on(stream_, sparse_product(count).arguments);
  const SparseProduct third = sparse_product(2903);
  kernel.launch(stream_, nullptr, third.arguments.data(), third.arguments.size());
  EXPECT_EQ(download(third.y, third.expected.size()), third.expected);
  EXPECT_EQ(download(third.note, 1)[0], 1) << testing::PrintToString(warnings());
}

AUTOTUNE_ON_EACH_DRIVER(ReachOfRealKernels);

}  // namespace
}  // namespace autotune::test
