// A kernel whose variants misbehave is tuned to the end.
#include "tests/gpu/backend.hpp"

namespace autotune::test {
namespace {

constexpr const char* kEveryFault = "FAULT = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";  // The last is right again.
constexpr const char* kWithReference = "[verify]\nreference = \"axpy_reference\"\n";

class Verification : public OnEachDriver {
 protected:
  static void expect_every_fault_named(const Json& result) {
    const auto trial = [&](int fault) { return trial_with(result, "FAULT", fault); };
    EXPECT_TRUE(judged(trial(kNoFault), "ok"));
    EXPECT_TRUE(judged(trial(kIllegalAddress), "crashed", "CUDA_ERROR_ILLEGAL_ADDRESS"));
    EXPECT_TRUE(judged(trial(kWritesPastEnd), "wrong_result", "past the end of 'y'"));
    EXPECT_TRUE(judged(trial(kWritesBeforeStart), "wrong_result", "before the start of 'y'"));
    EXPECT_TRUE(judged(trial(kWritesInput), "wrong_result", "to the input 'x'"));
    EXPECT_TRUE(judged(trial(kSkipsOne), "wrong_result", "(1 wrong of 1000)"));
    EXPECT_TRUE(judged(trial(kWritesHalf), "wrong_result", "y[500] is"));
    EXPECT_TRUE(judged(trial(kWritesNan), "wrong_result", "y[500] is nan"));
    EXPECT_TRUE(judged(trial(kOverstays), "timeout", "deadline"));
    EXPECT_TRUE(judged(trial(9), "ok"));
    const Json& winner = result.at("best").at("config").at("FAULT");
    EXPECT_TRUE(winner == 0 || winner == 9) << winner;
  }
};

TEST_P(Verification, NamesEveryFaultAgainstTheDefault) {
  const Json result = project_.tune(scripted_spec(kEveryFault));
  expect_every_fault_named(result);
  EXPECT_TRUE(mentions(result.at("reference"), {"the configuration FAULT=0"}));
}

TEST_P(Verification, NamesEveryFaultAgainstAReferenceKernel) {
  const std::string spec = scripted_spec(kEveryFault, std::string(kWithReference) + "[constants]\nADDS = 0");
  const Json result = project_.tune(replaced(spec, "inout", "out"));
  expect_every_fault_named(result);
  EXPECT_TRUE(judged(trial_with(result, "FAULT", kSkipsOne), "wrong_result", "y[500] is left unwritten"));
  EXPECT_EQ(result.at("reference"), "the kernel axpy_reference");
}

TEST_P(Verification, AReferenceKernelConvictsTheDefault) {
  const Json result = project_.tune(scripted_spec("FAULT = [5, 0]", kWithReference));
  EXPECT_TRUE(judged(result.at("default"), "wrong_result", "y[500]"));
  EXPECT_EQ(result.at("best").at("config").at("FAULT"), 0);
}

TEST_P(Verification, ADefaultThatCrashesYieldsToAnother) {
  const Json result = project_.tune(scripted_spec("FAULT = [1, 0]"));
  EXPECT_TRUE(judged(result.at("default"), "crashed"));
  EXPECT_EQ(result.at("best").at("config").at("FAULT"), 0);
}

TEST_P(Verification, AStandInForTheDefaultNeedsAMajority) {
  project_.write("axpy.toml", scripted_spec("FAULT = [2, 5, 0]"));
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 1, {"1 of 2 configurations disagree"}));
}

TEST_P(Verification, ADefaultThatOverrunsYieldsToAnotherAndOverrunsHaveNoVote) {
  const Json result = project_.tune(scripted_spec("FAULT = [2, 3, 4, 0]"));
  EXPECT_TRUE(judged(result.at("default"), "wrong_result", "past the end"));
  EXPECT_EQ(result.at("best").at("config").at("FAULT"), 0);
}

TEST_P(Verification, FinalistsMustBeRightAtTheOtherProblems) {
  const std::string params = "FAULT = [0, 5]\nMICROS = [\"(FAULT ? 1 : 20000)\"]\nONLY_AT = [77]";
  for (const std::string verify : {"[verify]\n", kWithReference}) {
    const Json result = project_.tune(scripted_spec(params, verify + "problems = [{ n = 1 }, { n = 77 }]"));
    EXPECT_TRUE(judged(trial_with(result, "FAULT", kSkipsOne), "wrong_result", "at n=77: y[38]"));
    EXPECT_EQ(result.at("best").at("config").at("FAULT"), 0);
  }
}

TEST_P(Verification, FinalistsMustBeRightWithMisalignedBuffersIfTheSpecAsks) {
  const std::string spec = scripted_spec("FAULT = [0, 5]\nMICROS = [\"(FAULT ? 1 : 20000)\"]\nONLY_AT = [-1]",
                                         "[verify]\nproblems = [{ n = 1000 }]\n");
  EXPECT_EQ(project_.tune(spec).at("best").at("config").at("FAULT"), kSkipsOne);
  const Json result = project_.tune(spec + "misaligned = true");
  EXPECT_TRUE(judged(trial_with(result, "FAULT", kSkipsOne), "wrong_result",
                     "at n=1000 with misaligned buffers: y[500]"));
  EXPECT_EQ(result.at("best").at("config").at("FAULT"), 0);
}

TEST_P(Verification, AScratchBufferIsResetToItsFillOrToPoison) {
  project_.write("axpy.cu", scripted_source_with_writable_x());
  const std::string spec = replaced(scripted_spec("FAULT = [0, 4]"), "size = \"n\" }",
                                    "size = 'n', access = 'scratch', value = 1 }");
  // It overwrites x[0] after using it, so its second launch is right only after a reset.
  const Json overwriter = trial_with(project_.tune(spec), "FAULT", kWritesInput);
  EXPECT_TRUE(judged(overwriter, "ok"));
  EXPECT_GT(overwriter.at("launches").as_int64(), 1);
  project_.write("axpy.toml", replaced(spec, ", value = 1", ""));
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 1, {"all of 'y' unwritten or NaN"}));
}

TEST_P(Verification, AScratchBufferIsGuardedButIsNoOutput) {
  project_.write("axpy.cu", scripted_source_with_writable_x());
  const std::string spec = replaced(scripted_spec("FAULT = [0, 2, 6]"), "inout", "scratch");
  project_.write("axpy.toml", spec);
  EXPECT_TRUE(ends_with(project_.run("tune axpy.toml"), 2, {"no buffer is an output"}));
  const Json result = project_.tune(replaced(replaced(spec, "\"scratch\"", "'scratch', value = 1"),
                                             "size = \"n\" }", "size = 'n', access = 'inout' }"));
  EXPECT_TRUE(judged(trial_with(result, "FAULT", kWritesPastEnd), "wrong_result", "past the end of 'y'"));
  EXPECT_TRUE(judged(trial_with(result, "FAULT", kWritesHalf), "ok"));
}

TEST_P(Verification, PartialSumsStartAtZeroAndAreComparedByTheirTotal) {
  // With zeros in y, adding to it and overwriting it agree.
  const Json result = project_.tune(
      replaced(scripted_spec("ADDS = [0, 1]\nFAULT = [0, 6]"), "\"inout\"", "'partial_sums', value = 0"));
  EXPECT_TRUE(judged(trial_with(result, "FAULT", kWritesHalf), "wrong_result", "the total of y is"));
  for (const Json& trial : result.at("trials").as_array())
    EXPECT_EQ(trial.at("status") == "ok", trial.at("config").at("FAULT") == 0);
  if (!real()) return;

  project_.write("axpy.cu", R"(__global__ void axpy(long long n, float a, const float* x, float* y) {
    const int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) atomicAdd(y + blockIdx.x, a * x[i]);
  })");
  const Json by_block = project_.tune(replaced(scripted_spec("BLOCK = [32, 256]"), "inout", "partial_sums"));
  EXPECT_TRUE(judged(trial_with(by_block, "BLOCK", 256), "ok"));
}

TEST_P(Verification, DoctorRunsItsTestKernel) {
  EXPECT_TRUE(mentions(project_.json("doctor"), {"gave the right result"}));
}

AUTOTUNE_ON_EACH_DRIVER(Verification);

}  // namespace
}  // namespace autotune::test
