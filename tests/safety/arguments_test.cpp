// Structs of pointers, optional buffers, tables, strides, and the 8-bit and complex types.
#include <fmt/format.h>

#include <complex>

#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

class AsTheyCome : public Safety {
 protected:
  /// That of twins.cuh.
  struct Affine {
    int n;
    struct {
      char negate;
      float scale;
      const float* bias;
    } line;
    const float* x;
    float* y;
  };

  /// The trials of a kernel of twins.cuh whose last argument is the parameter ERROR.
  Json tune_errors(const std::string& kernel, const std::string& args, const std::string& errors) {
    project_.write("errors.toml",
                   "source = 'twins.cu'\nkernel = '" + kernel + "'\nargs = [{ name = 'n', type = 'int' }, " +
                       args +
                       ", { name = 'error', type = 'int', value = 'ERROR' }]\nproblem = { n = 999 }\n"
                       "launch = { block = 128, grid = 4 }\nparams = { ERROR = " +
                       errors + " }");
    return project_.json("tune errors.toml --strategy exhaustive");
  }
};

TEST_P(AsTheyCome, AStructIsTakenAsBytesOrByItsFields) {
  const Kernel kernel = load("affine");
  EXPECT_TRUE(doubles({1000}, [&](const float* x, float* y) {
    kernel(stream_, Affine{1000, {1, -1, x}, x, y});
  }));
  const auto by_fields = [&](int n, const float* x, float* y, std::size_t count = 6) {
    const std::vector<Arg> fields = args(n, 0, 2.0, nullptr, x, y);
    kernel(stream_, autotune_fields(fields.data(), count));
  };
  EXPECT_TRUE(doubles({77}, [&](const float* x, float* y) { by_fields(77, x, y); }));
  EXPECT_TRUE(refused([&] { by_fields(77, input(), nullptr); }, "'p.y' is null"));
  EXPECT_TRUE(refused([&] { by_fields(77, input(), nullptr, 5); }, "must have 6 fields, and has 5"));
}

TEST_P(AsTheyCome, AVariantThatIsWrongWithoutAnOptionalBufferRunsOnlyWithIt) {
  EXPECT_EQ(best_value(project_.json("tune affine.toml"), "BUG"), 1);
  const Kernel kernel = load("affine");
  EXPECT_TRUE(doubles({1000}, [&](const float* x, float* y) {
    kernel(stream_, Affine{1000, {0, 1, x}, x, y});
  }));
  EXPECT_EQ(kernel.misses(), 0U);
  EXPECT_TRUE(doubles({1000}, [&](const float* x, float* y) {
    kernel(stream_, Affine{1000, {0, 2, nullptr}, x, y});
  }));
}

TEST_P(AsTheyCome, CompleteConstraintsDoNotSpareTheCheckWithoutOptionalBuffers) {
  edit("affine.toml", "params =", "verify = { constraints_complete = true }\nparams =");
  const Json result = project_.json("tune affine.toml");
  EXPECT_TRUE(judged(trial_with(result, "BUG", 1), "wrong_result", "without the optional buffers"));
  EXPECT_EQ(best_value(result, "BUG"), 0);
}

TEST_P(AsTheyCome, TwoNumbersThatCarryOneSizeMustAgree) {
  edit("affine.toml", "] }]", R"(] }, { name = "n", type = "int" }])");
  const Kernel kernel = load("affine");
  const auto launch = [&](int n) {
    return doubles({77}, [&](const float* x, float* y) {
      kernel(stream_, Affine{77, {0, 2, nullptr}, x, y}, n);
    });
  };
  EXPECT_TRUE(launch(77));
  EXPECT_TRUE(
      refused([&] { static_cast<void>(launch(70)); }, "gives the size n as 70, and an earlier one as 77"));
}

TEST_P(AsTheyCome, TheBuffersOfAStructAreCopiedForTuningAndCaptures) {
  const Kernel kernel = load("affine");
  const Affine without_bias{1000, {0, 2, nullptr}, input(), upload(Floats(1000, 7))};
  kernel.capture(project_.path("affine.capture"), stream_, args(without_bias));
  EXPECT_TRUE(judged(trial_with(project_.json("tune affine.capture"), "BUG", 1), "wrong_result"));
  EXPECT_EQ(value_in(kernel.tune_on(stream_, args(without_bias), {}, Retune::force), "BUG"), 0);
  EXPECT_EQ(download(without_bias.y, 1000), Floats(1000, 7));
}

TEST_P(AsTheyCome, TheRowsOfATableMayLieAnywhere) {
  EXPECT_EQ(best_value(project_.json("tune rows.toml"), "BUG"), 0);
  const std::vector rows{upload(Floats(50, 1)), upload(Floats(50, 1)), upload(Floats(51, 1)) + 1};
  float* const* const table = upload(rows);
  const Kernel kernel = load("rows");
  kernel.capture(project_.path("rows.capture"), stream_, args(3, 50, table));
  EXPECT_EQ(best_value(project_.json("tune rows.capture"), "BUG"), 0);
  EXPECT_EQ(value_in(kernel.tune_on(stream_, args(3, 50, table), {}, Retune::force), "BUG"), 0);
  kernel(stream_, 3, 50, table);
  for (std::size_t i = 0; i < rows.size(); ++i)
    EXPECT_EQ(download(rows[i], 50), Floats(50, 1 + static_cast<float>(i)));
}

TEST_P(AsTheyCome, AWinnerRunsOnlyIfTheRowsOfATableCannotOverlapAnotherBuffer) {
  edit("rows.toml", "\n]", "\n{ name = 'other', type = 'float', size = 'n' }]");
  edit("rows.toml", "BUG = [0, 1]", "BUG = [0, -1]");
  const Json result = project_.json("tune rows.toml");
  EXPECT_EQ(best_value(result, "BUG"), -1);
  EXPECT_TRUE(mentions(result, {"the rows of 'rows' overlap", "restrict = true"}));
  EXPECT_EQ(value_in(load("rows").lookup(), "BUG"), 0);
  EXPECT_EQ(project_.json("explain rows.toml").at("origin"), "spec_default");

  edit("rows.toml", R"(access = "inout")", R"(access = "inout", restrict = true)");
  EXPECT_EQ(value_in(load("rows").lookup(), "BUG"), -1);
}

TEST_P(AsTheyCome, OneTableThatIsPassedTwiceIsAnOverlap) {
  edit("rows.toml", "\n]",
       "\n{ name = 'other', type = 'float', pointers = 'm', size = 'n', restrict = true }]");
  edit("rows.toml", "BUG = [0, 1]", "BUG = [0, -1]");
  const Kernel kernel = load("rows");
  ASSERT_EQ(value_in(kernel.tune(), "BUG"), -1);
  const auto table = [&](float* row) { return upload(std::vector(6, row)); };
  std::vector<float*> rows(6);
  for (float*& row : rows) row = upload(Floats(64, 1));
  float** const written = upload(rows);
  kernel(stream_, 6, 64, written, table(upload(Floats(64, 1))));
  EXPECT_EQ(kernel.misses(), 0U);
  kernel(stream_, 6, 64, written, written);
  EXPECT_EQ(kernel.misses(), 1U);

  load("rows", Mode::tune)(stream_, 6, 64, written, written);
  load("rows", Mode::strict)(stream_, 6, 64, written, written);
  EXPECT_EQ(download(rows[2], 64), Floats(64, 9));
  EXPECT_TRUE(
      refused([&] { kernel.tune_on(stream_, args(6, 64, written, table(nullptr)), {}, Retune::force); },
              "other[5] is 0x0"));
}

TEST_P(AsTheyCome, ViewsGiveTheSizesAndWhatLiesBetweenTheirRowsIsLeftAlone) {
  const Json result = project_.json("tune strided.toml");
  EXPECT_TRUE(mentions(trial_with(result, "BUG", 1).at("reason"), {"y"}));
  EXPECT_EQ(best_value(result, "BUG"), 2);
  const Kernel kernel = load("strided");
  for (const std::int64_t n : {32, 35}) {
    const std::int64_t shape[] = {6, n}, x_strides[] = {40, 1}, y_strides[] = {48, 1};
    float* const y = upload(Floats(288, 7));
    kernel(stream_, autotune_view{arg(upload(Floats(240, 1))), 2, shape, x_strides},
           autotune_view{arg(y), 2, shape, y_strides});
    Floats expected(288, 7);
    for (std::size_t i = 0; i < expected.size(); ++i)
      if (static_cast<std::int64_t>(i % 48) < n) expected[i] = 2;
    EXPECT_EQ(download(y, 288), expected) << n;
    if (n == 32) {
      EXPECT_EQ(kernel.misses(), 0U);
    }
  }
}

TEST_P(AsTheyCome, AViewThatTheSpecDoesNotDescribeIsRefused) {
  const std::int64_t shape[] = {6, 32}, fewer[] = {5, 32}, transposed[] = {1, 6};
  const autotune_view x{arg(input()), 2, shape, nullptr};
  const Arg y = arg(upload(Floats(192, 7)));
  const Kernel kernel = load("strided");
  EXPECT_TRUE(refused(
      [&] {
        kernel(stream_, x, autotune_view{y, 2, shape, transposed});
      },
      "and has [6, 32] with [1, 6]"));
  EXPECT_TRUE(refused(
      [&] {
        kernel(stream_, x, autotune_view{y, 2, fewer, nullptr});
      },
      "'y' must have the shape [6, 32]"));
}

TEST_P(AsTheyCome, AViewOfOneRowKeepsItsStrideAndAFlatOneHasALength) {
  edit("strided.toml", "params =", "constraints = ['ldx % 8 == 0']\nparams =");
  const std::int64_t row[] = {1, 35}, padded[] = {40, 1}, three[] = {3};
  float* const y = upload(Floats(192, 7));
  const Kernel kernel = load("strided");
  const autotune_view x{arg(upload(Floats(240, 1))), 2, row, padded};
  kernel(stream_, x, autotune_view{arg(y), 2, row, nullptr});
  EXPECT_EQ(download(y + 34, 2), (Floats{2, 7}));
  EXPECT_TRUE(refused(
      [&] {
        kernel(stream_, Problem{{"ldy", 35}}, x, autotune_view{arg(y), 1, three, nullptr});
      },
      "it needs 35 elements, and has 3"));
}

TEST_P(AsTheyCome, AnEightBitFloatMayBeOffByOneInItsLastPlace) {
  for (const std::string type : {"float8_e4m3", "__nv_fp8_e5m2"}) {
    const Json result =
        tune_errors("twin_bytes",
                    fmt::format("{{ name = 'x', type = '{0}', size = 'n', random = [0.5, 4] }}, {{ name = "
                                "'y', type = '{0}', size = 'n', access = 'out' }}",
                                type),
                    "[0, 1, 3]");
    EXPECT_TRUE(judged(trial_with(result, "ERROR", 1), "ok")) << type;
    EXPECT_TRUE(judged(trial_with(result, "ERROR", 3), "wrong_result")) << type;
  }
}

TEST_P(AsTheyCome, AComplexNumberIsComparedRelativeToItsLargerPart) {
  const Json result = tune_errors("twin_rotate",
                                  "{ name = 'factor', type = 'complex64', value = [0.6, 0.8] }, { name = "
                                  "'x', type = 'complex64', size = 'n' },"
                                  "{ name = 'y', type = 'complex64', size = 'n', access = 'out' }",
                                  "[0, 5, 20_000]");
  EXPECT_TRUE(judged(trial_with(result, "ERROR", 5), "ok"));
  EXPECT_TRUE(judged(trial_with(result, "ERROR", 20'000), "wrong_result"));

  edit("errors.toml", "[0, 5, 20_000]", "[0]");
  using Complex = std::complex<float>;
  const Complex* const x = upload(std::vector{Complex(1, 2)});
  Complex* const y = upload(std::vector{Complex()});
  load("errors")(stream_, 1, Complex(0, 1), x, y, 0);
  EXPECT_EQ(download(y, 1)[0], Complex(-2, 1));
}

AUTOTUNE_ON_EACH_DRIVER(AsTheyCome);

}  // namespace
}  // namespace autotune::test
