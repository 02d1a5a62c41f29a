// The meters that launch a kernel again and again, on kernels that do not expect that.
#include <numeric>

#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

class Meters : public Safety {};
class MetersOnAGpu : public SafetyOnAGpu {};

TEST_P(Meters, ASessionRunsTheWinnerOfItsObjectiveAndBorrowsAnother) {
  project_.json("tune axpy.toml --objective graph");
  const auto kernel_for = [&](const std::string& objective) {
    Options aimed = options();
    aimed.objective = objective;
    return axpy(Session(aimed));
  };
  EXPECT_EQ(kernel_for("graph").lookup().origin, Origin::exact);
  const Kernel plain = kernel_for("");
  EXPECT_EQ(plain.lookup().origin, Origin::other_size);
  EXPECT_FALSE(plain.lookup().time_ms);
  EXPECT_TRUE(adds_one(plain));
  EXPECT_THROW(kernel_for("lukewarm"), Error);
}

TEST_P(Meters, WarmTunesForTheObjectiveOfEachLaunch) {
  const std::string spec = project_.read("axpy.toml");
  const auto kernel_for = [&](const std::string& in_spec, const std::string& in_session) {
    project_.write("axpy.toml", "objective = '" + in_spec + "'\n" + spec);
    Options aimed = options();
    aimed.objective = in_session;
    return axpy(Session(aimed));
  };
  const std::vector<std::pair<std::string, std::string>> aims{
      {"graph", ""}, {"cold", "loss=3%"}, {"cold", "warm"}};
  for (const auto& [in_spec, in_session] : aims) EXPECT_TRUE(adds_one(kernel_for(in_spec, in_session)));
  EXPECT_TRUE(mentions(project_.run("warm").out, {"3 tuned", "n=1000 for graph"}));
  for (const auto& [in_spec, in_session] : aims)
    EXPECT_EQ(kernel_for(in_spec, in_session).lookup().origin, Origin::exact) << in_spec << in_session;
}

TEST_P(Meters, WarmTakesASessionsLossAndTheSpecsProblems) {
  project_.write("axpy.toml", "objective.over = [{ n = 1000 }, { n = 4000 }]\n" + project_.read("axpy.toml"));
  Options aimed = options();
  aimed.objective = "loss=3%";
  EXPECT_TRUE(adds_one(axpy(Session(aimed))));
  EXPECT_TRUE(mentions(project_.run("warm").out, {"n=1000 for cold,loss=0.03"}));
  EXPECT_EQ(sql("SELECT count(*) FROM winners WHERE shapes <> '' AND objective = 'loss=0.03'"), 2);
}

/// A fast variant skips y[500] at 1000 elements, where the spec's own x is 0.
std::string spec_that_hides_a_fault(const std::string& objective) {
  return "objective = " + objective + "\nconstants.ONLY_AT = 1000\n" +
         replaced(scripted_spec("FAULT = [0, 5]"), R"("x", type = "float")",
                  R"("x", generate = "i % 250", type = "float")");
}

TEST_P(Meters, AWinnerOfManyProblemsIsCheckedOnTheLaunchThatAskedForIt) {
  project_.write("axpy.toml", spec_that_hides_a_fault("{ over = [{ n = 1000 }, { n = 4000 }] }"));
  const Kernel kernel = load("axpy", Mode::tune);
  EXPECT_TRUE(adds_one(kernel));
  EXPECT_EQ(kernel.lookup({{"n", 4000}}).origin, Origin::exact);
}

TEST_P(Meters, TuningOnRealDataIsNotLeftToTheSpecsAndKeepsItsLimit) {
  const std::string limit = "versus = 'error', at_most = 1e-5, ";
  for (const std::string keys : {"", limit.c_str()}) {
    project_.write("axpy.toml",
                   replaced(spec_that_hides_a_fault("{ " + keys + "over = [{ n = 1000 }, { n = 4000 }] }"),
                            "\"inout\"", keys.empty() ? "\"inout\"" : "\"inout\", mismatches = 0.01"));
    Floats numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 1.0F);
    const float* x = upload(numbers);
    EXPECT_EQ(value_in(load("axpy").tune_on(stream_, args(1000, 1.0F, x, upload(numbers))), "FAULT"), 0)
        << keys;
    EXPECT_EQ(attempt("warm axpy.toml").status, 0);
    EXPECT_TRUE(adds_one(load("axpy"))) << keys;
  }
}

TEST_P(Meters, AWinnerFromRealDataOutlivesAChoiceForManyProblems) {
  project_.write("axpy.toml", "objective.over = [{ n = 1000 }, { n = 4000 }]\n" + project_.read("axpy.toml"));
  Floats numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 1.0F);
  const float* x = upload(numbers);
  load("axpy").tune_on(stream_, args(1000, 1.0F, x, upload(numbers)));
  EXPECT_EQ(attempt("warm axpy.toml").status, 0);
  EXPECT_EQ(sql("SELECT count(*) FROM winners WHERE shapes <> ''"), 2);
  EXPECT_EQ(sql("SELECT count(*) FROM winners WHERE data LIKE 'real:%' AND objective = 'time'"), 1);
}

TEST_P(Meters, AChoiceForManyProblemsLeavesOutOneThatHasTwoWinnersFromRealData) {
  Floats numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 1.0F);
  const float* x = upload(numbers);
  const std::string spec = project_.read("axpy.toml");
  for (const std::string objective : {"", "objective.over = [{ n = 1000 }, { n = 4000 }]\n"}) {
    project_.write("axpy.toml", objective + spec);
    load("axpy").tune_on(stream_, args(1000, 1.0F, x, upload(numbers)));
  }
  ASSERT_EQ(sql("SELECT count(*) FROM winners WHERE data LIKE 'real:%'"), 2);
  EXPECT_TRUE(ends_with(attempt("warm axpy.toml"), 0, {"n=1000 is left out of the choice"}));
  EXPECT_EQ(sql("SELECT count(*) FROM winners WHERE data LIKE 'real:%'"), 2);
  EXPECT_EQ(sql("SELECT count(*) FROM winners WHERE shapes <> ''"), 1);
}

TEST_P(Meters, TheReferenceKernelRunsInPlaceOfADefaultThatIsBeyondTheLimitOnTheError) {
  // The default skips one element, and the exact variant may run only at the tuned size.
  project_.write("axpy.toml",
                 "constraints = ['FAULT == 5 or n == 1000']\n" +
                     replaced(scripted_spec("FAULT = [5, 0]", "[verify]\nreference = 'axpy_reference'"),
                              "\"inout\"", "\"inout\", mismatches = 0.01"));
  for (const std::string limit : {"within=0", "at_most=1e-6", "at_most=9"}) {
    Options aimed = options();
    aimed.objective = "versus=error," + limit;
    project_.json("tune axpy.toml --objective " + aimed.objective);
    const Kernel kernel = axpy(Session(aimed));
    const bool admits_default = limit == "at_most=9";
    EXPECT_EQ(kernel.lookup({{"n", 999}}).origin == Origin::reference, !admits_default) << limit;
    EXPECT_EQ(static_cast<bool>(adds_one(kernel, 999)), !admits_default) << limit;
  }
  EXPECT_TRUE(any_mentions(warnings(), "since the default configuration is beyond the limit on the error"));
}

TEST_P(Meters, ALaunchIsTunedAloneWhereItsProblemsShareNoConfiguration) {
  project_.write("axpy.toml",
                 "objective.over = [{ n = 0 }, { n = 64 }, { n = 1000 }]\nconstraints = ['(MICROS < 150) == "
                 "(n < 100)']\n" +
                     scripted_spec("MICROS = [100, 300, 200]"));
  EXPECT_TRUE(refused([&] { load("axpy").tune(); }, "no one configuration", Error::Kind::no_configuration));
  EXPECT_TRUE(adds_one(load("axpy", Mode::tune)));
  EXPECT_TRUE(any_mentions(warnings(), "is tuned by itself"));
  EXPECT_EQ(load("axpy").lookup().origin, Origin::exact);
}

TEST_P(Meters, StepsAndTheirWorkspacesAreRepeatedAsOne) {
  for (const std::string meter : {"warm", "graph"}) {
    const Json result = project_.json("tune split.toml --objective " + meter);
    EXPECT_TRUE(result.at("checked").as_bool());
    EXPECT_FALSE(mentions(result.at("trials"), {"again and again"}));
  }
}

TEST_P(MetersOnAGpu, ACounterIsPutBackBetweenLaunches) {
  edit("unordered.toml", "value = 0 }", "value = 0, compare = 'any_order' }");
  const Json result = project_.json("tune unordered.toml --objective graph --problem n=65536");
  for (const Json& trial : result.at("trials").as_array()) EXPECT_TRUE(judged(trial, "ok"));
  EXPECT_TRUE(mentions(result.at("notes"), {"putting back 'count'"}));
}

TEST_P(MetersOnAGpu, FloatsArePutBackOnlyIfTheKernelFailsOnItsOwnOutputs) {
  project_.write(
      "drift.cu",
      "__global__ void drift(float* at, float* y) { y[(int)at[threadIdx.x]] = 1; at[threadIdx.x] += 32; }");
  project_.write("drift.toml", R"(kernel = "drift"
launch = { block = 32, grid = 1 }
args = [{ name = "at", type = "float", size = 32, access = "inout", random = [0, 32] },
        { name = "y", type = "float", size = 32, access = "inout", value = 0 }])");
  EXPECT_TRUE(
      mentions(project_.json("tune drift.toml --objective warm").at("notes"), {"putting back 'at', 'y'"}));
  EXPECT_FALSE(mentions(project_.json("tune axpy.toml --objective warm").at("notes"), {"putting back"}));
}

TEST_P(MetersOnAGpu, ADefaultThatCannotBeRepeatedGivesNoWinner) {
  project_.write("tired.cu", R"cuda(__device__ int launches;
__global__ void tired(const float* x, float* y) { y[++launches > 9 && BLOCK == 1 ? 1 : 0] = *x; })cuda");
  project_.write("tired.toml", R"(kernel = "tired"
params = { BLOCK = [1, 2] }
launch = { block = "BLOCK", grid = 1 }
args = [{ name = "x", type = "float", size = 1 }, { name = "y", type = "float", size = 1, access = "out" }])");
  EXPECT_TRUE(ends_with(attempt("tune tired.toml --objective warm"), 1, {"again and again", "cold meter"}));
  EXPECT_LE(rows("winners"), 0);
}

TEST_P(MetersOnAGpu, FastMathIsCheckedAndWeighedAgainstItsError) {
  project_.write("waves.cu", R"(__global__ void waves(int n, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 1; i < n && k <= 256; ++k) sum += sinf(k * x[i]);
  if (i < n) y[i] = sum;
})");
  project_.write("waves.toml", R"toml(kernel = "waves"
options = ["--use_fast_math={FAST}"]
params = { FAST = [0, 1] }
problem = { n = 1_048_576 }
launch = { block = 256, grid = "ceil_div(n, 256)" }
verify = { atol = 0.1 }
args = [{ name = "n", type = "int" }, { name = "x", type = "float", size = "n" },
        { name = "y", type = "float", size = "n", access = "out" }])toml");
  const Json fast = project_.json("tune waves.toml --objective versus=error");
  EXPECT_EQ(best_value(fast, "FAST"), 1);
  EXPECT_EQ(fast.at("front").as_array().size(), 2);
  EXPECT_EQ(best_value(project_.json("tune waves.toml --objective versus=error,at_most=1e-9"), "FAST"), 0);
  edit("waves.toml", "atol = 0.1", "atol = 1e-9, rtol = 1e-9");
  EXPECT_TRUE(judged(trial_with(project_.json("tune waves.toml"), "FAST", 1), "wrong_result"));
}

AUTOTUNE_ON_EACH_DRIVER(Meters);
AUTOTUNE_ON_EACH_DRIVER(MetersOnAGpu);

}  // namespace
}  // namespace autotune::test
