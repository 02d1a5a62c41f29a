// Only a check that could have failed counts, and what is known to be wrong is never launched.
#include <numeric>

#include "tests/safety/fixture.hpp"

namespace autotune::test {
namespace {

std::string npy_of(const Floats& numbers) {
  const std::string header = fmt::format(
      "{:<117}\n",
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({},), }}", numbers.size()));
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header +
         std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float));
}

/// The thousand numbers `first`, `first + step` and so on.
Floats progression(float first, float step) {
  Floats numbers(1000);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = first + step * static_cast<float>(i);
  return numbers;
}

/// Whether a run that had reason to doubt its data either found the right winner, or says that it checked
/// nothing.
testing::AssertionResult right_or_unchecked(const Json& result, const char* parameter, int right) {
  const bool fine = result.at("checked").as_bool() ? best_value(result, parameter) == right
                                                   : !result.at("notes").as_array().empty();
  return fine ? testing::AssertionSuccess() : testing::AssertionFailure() << serialize(result);
}

class Evidence : public Safety {
 protected:
  /// Writes a spec whose fastest variant skips an element, and returns arguments on which that cannot show.
  std::vector<Arg> zeros_for_a_broken_variant() {
    project_.write("axpy.toml", scripted_spec("FAULT = [0, 5]", "[verify]\nreference = 'axpy_reference'"));
    return args(1000, 1.0F, upload(Floats(1000, 0)), upload(Floats(1000, 0)));
  }

  void first_launch_on_zeros(Mode mode) {
    const std::vector<Arg> zeros = zeros_for_a_broken_variant();
    const Session session(options(mode));
    const Kernel kernel = axpy(session);
    kernel.launch(stream_, nullptr, zeros.data(), zeros.size());
    session.wait();
    EXPECT_TRUE(adds_one(kernel));
    session.wait();
    EXPECT_TRUE(adds_one(load("axpy", Mode::pinned)));
  }

  void tune_a_capture_of_zeros(const std::string& command) {
    const std::vector<Arg> zeros = zeros_for_a_broken_variant();
    load("axpy").capture(project_.path("launch"), stream_, zeros);
    project_.json(command + " launch");
    EXPECT_TRUE(adds_one(load("axpy")));
  }

  /// Writes a spec in which x comes from "x.npy", y starts as ones, and "y.npy" holds 1 + 2.5 * x.
  void write_spec_with_files(const std::string& params) const {
    project_.write("x.npy", npy_of(progression(2, 2)));
    project_.write("y.npy", npy_of(progression(6, 5)));
    project_.write("axpy.toml", scripted_spec(params));
    edit("axpy.toml", "size = \"n\" }", "size = 'n', file = 'x.npy' }");
    edit("axpy.toml", "\"inout\"", "'inout', value = 1, expected = 'y.npy'");
  }
};

TEST_P(Evidence, ZerosProveNothingInTuneMode) { first_launch_on_zeros(Mode::tune); }
TEST_P(Evidence, ZerosProveNothingInTheBackground) { first_launch_on_zeros(Mode::background); }
TEST_P(Evidence, ZerosProveNothingInACapture) { tune_a_capture_of_zeros("tune"); }
TEST_P(Evidence, ZerosProveNothingToWarm) { tune_a_capture_of_zeros("warm"); }

TEST_P(Evidence, ZerosProveNothingToTuneOn) {
  const std::vector<Arg> zeros = zeros_for_a_broken_variant();
  const Kernel kernel = load("axpy");
  EXPECT_EQ(value_in(kernel.tune_on(stream_, zeros), "FAULT"), kNoFault);
  EXPECT_TRUE(adds_one(kernel));
}

TEST_P(Evidence, ADefaultBeyondTheLimitOnTheErrorIsRefusedWhereNoReferenceKernelCanStandIn) {
  // The default skips one element, and the exact variant may run only at the tuned size.
  write_spec_with_files("FAULT = [5, 0]");
  edit("axpy.toml", "'inout'", "'inout', mismatches = 0.01");
  project_.write("axpy.toml", "constraints = ['FAULT == 5 or n == 1000']\n" + project_.read("axpy.toml"));
  Options aimed = options();
  for (const std::string limit : {"within=0", "at_most=1e-6"}) {
    aimed.objective = "versus=error," + limit;
    const std::string flags = " axpy.toml --objective " + aimed.objective;
    EXPECT_TRUE(mentions(project_.json("tune" + flags).at("notes"), {"beyond the limit", "is refused"}));
    const Kernel kernel = axpy(Session(aimed));
    EXPECT_TRUE(adds_one(kernel));
    EXPECT_TRUE(refused([&] { adds_one(kernel, 999); }, "the default is beyond the limit on the error",
                        Error::Kind::no_configuration));
    const auto explained = attempt("explain" + flags + " --problem n=999");
    EXPECT_EQ(explained.status, 1);
    EXPECT_NE(explained.out.find("it is beyond the limit on the error"), std::string::npos) << explained.out;
  }
  aimed.objective = "versus=error,at_most=9";
  project_.json("tune axpy.toml --objective " + aimed.objective);
  EXPECT_EQ(value_in(axpy(Session(aimed)).lookup({{"n", 999}}), "FAULT"), 5);
}

TEST_P(Evidence, TheDefaultFillHasNegativeNumbers) {
  plant(plant_with(always(planted::kLosesSigns)));
  const Json result = project_.json("tune planted.toml");
  EXPECT_TRUE(judged(trial_with(result, "VARIANT", 1), "wrong_result"));
  EXPECT_EQ(best_value(result, "VARIANT"), 0);
}

TEST_P(Evidence, AReferenceThatChangesNothingVouchesForNothing) {
  project_.write("axpy.toml", replaced(scripted_spec("FAULT = [0, 6]"), "value = 2.5", "value = 0"));
  EXPECT_TRUE(right_or_unchecked(attempt("tune axpy.toml").json(), "FAULT", kNoFault));
  EXPECT_TRUE(adds_one(load("axpy")));
}

TEST_P(Evidence, TheResultSaysSoWhereNoDataCanTellVariantsApart) {
  project_.write("axpy.cu", "__global__ void axpy(long long n, float a, const float* x, float* y) {}");
  project_.write("axpy.toml", scripted_spec("BLOCK = [32, 1024]"));
  const Outcome outcome = attempt("tune axpy.toml");
  const Json result = outcome.json();
  EXPECT_EQ(result.at("checked"), false);
  EXPECT_TRUE(mentions(outcome.err, {std::string(result.at("notes").at(0).as_string())}));
  EXPECT_EQ(block_of(load("axpy").lookup()), 32);
}

TEST_P(Evidence, AnOutputOfOnlyNanIsNeverTheReference) {
  Plant broken{{always(planted::kGivesOnlyNan), always(planted::kGivesOnlyNan), slow_variant(),
                slow_variant(), slow_variant()}};
  broken.variants[0].microseconds = 30;
  for (const char* access : {"'out'", "'inout'", "'partial_sums'"}) {
    SCOPED_TRACE(access);
    plant(broken);
    edit("planted.toml", "'out'", access);
    const Json result = attempt("tune planted.toml").json();
    for (const int finite : {2, 3, 4}) EXPECT_TRUE(judged(trial_with(result, "VARIANT", finite), "ok"));
    EXPECT_NE(value_in(load("planted").lookup(), "VARIANT"), 1);
    EXPECT_TRUE(best_value(result, "VARIANT") >= 2 || result.at("checked") == false);
  }
}

TEST_P(Evidence, TheShareOfAnOutputThatStaysUnwrittenIsReported) {
  const auto unwritten = [&](Fault fault) {
    const std::string constants = fmt::format("[constants]\nADDS = 0\nFAULT = {}", static_cast<int>(fault));
    const std::string spec = replaced(scripted_spec("BLOCK = [128, 256]", constants), "inout", "out");
    return project_.tune(spec).at("unwritten").to_number<double>();
  };
  EXPECT_NEAR(unwritten(kWritesHalf), 0.5, 0.01);
  EXPECT_EQ(unwritten(kNoFault), 0);
}

TEST_P(Evidence, ADefaultThatStandsAloneAgainstOthersThatAgreeGivesNoWinner) {
  // Faults from 9 on are none.
  project_.write("axpy.toml", scripted_spec("FAULT = [5, 0, 9, 10, 11, 12, 13]"));
  const Outcome outcome = attempt("tune axpy.toml");
  EXPECT_TRUE(ends_with(outcome, 1, {"default", "agree with each other"}));
  EXPECT_TRUE(outcome.json().at("best").is_null());
  EXPECT_EQ(project_.json("cache list").at("type"), "totals");
}

TEST_P(Evidence, AMereMajorityDoesNotOverruleTheDefault) {
  const Json result = project_.tune("constraints = ['FAULT == 5 or BLOCK <= 128']\n" +
                                    scripted_spec("BLOCK = [128, 64, 256, 512]\nFAULT = [0, 5]"));
  EXPECT_EQ(best_value(result, "FAULT"), kNoFault);
}

TEST_P(Evidence, TheReferenceKernelRunsWhereEveryVariantIsWrong) {
  project_.write("axpy.toml", scripted_spec("FAULT = [5, 6]", "[verify]\nreference = 'axpy_reference'"));
  EXPECT_EQ(project_.run("tune axpy.toml").status, 1);
  const Json explained = project_.json("explain axpy.toml");
  EXPECT_EQ(explained.at("origin"), "reference");
  EXPECT_TRUE(judged(explained.at("passed_over").at(0), "vetoed"));
  const Kernel kernel = load("axpy");
  EXPECT_TRUE(adds_one(kernel));
  EXPECT_TRUE(any_mentions(warnings(), "reference"));
  EXPECT_EQ(kernel.lookup().origin, Origin::reference);
}

TEST_P(Evidence, ALaunchIsRefusedWhereEveryVariantIsWrongAndThereIsNoReferenceKernel) {
  write_spec_with_files("FAULT = [5, 6]");
  EXPECT_EQ(project_.run("tune axpy.toml").status, 1);
  const Kernel kernel = load("axpy");
  float* y = upload(Floats(1000, 41));
  EXPECT_TRUE(refused([&] { kernel(stream_, 1000, 1.0F, input(), y); }, "", Error::Kind::no_configuration));
  EXPECT_EQ(download(y, 1000), Floats(1000, 41));
  EXPECT_EQ(project_.run("explain axpy.toml").status, 1);
}

TEST_P(Evidence, NewExpectedDataUnderAnOldNameIsCheckedAgain) {
  write_spec_with_files("ADDS = [1, 0]");
  EXPECT_EQ(best_value(project_.json("tune axpy.toml"), "ADDS"), 1);
  EXPECT_EQ(project_.json("tune axpy.toml").at("cached"), true);
  project_.write("y.npy", npy_of(progression(5, 5)));
  const Json again = project_.json("tune axpy.toml");
  EXPECT_EQ(again.at("cached"), false);
  EXPECT_EQ(best_value(again, "ADDS"), 0);
}

TEST_P(Evidence, NewInputDataUnderAnOldNameIsCheckedAgain) {
  write_spec_with_files("BLOCK = [128, 256]");
  EXPECT_TRUE(all_trials_ok(project_.json("tune axpy.toml")));
  project_.write("x.npy", npy_of(progression(3, 2)));
  const Outcome again = attempt("tune axpy.toml");
  EXPECT_EQ(again.status, 1);
  EXPECT_TRUE(judged(trial_with(again.json(), "BLOCK", 256), "wrong_result"));
}

TEST_P(Evidence, TheLibraryNoticesNewDataAndDoesWithoutMissingData) {
  write_spec_with_files("BLOCK = [128, 256]");
  const Kernel kernel = load("axpy");
  kernel.tune();
  fs::remove(project_.path("x.npy"));
  EXPECT_EQ(kernel.tune().origin, Origin::exact);
  project_.write("x.npy", npy_of(progression(3, 2)));
  EXPECT_TRUE(refused([&] { kernel.tune(); }, "wrong_result", Error::Kind::no_configuration));
}

TEST_P(Evidence, ALaunchClearsPartialSumsAsTuningDid) {
  project_.write("axpy.toml", replaced(scripted_spec(""), "inout", "partial_sums"));
  float* y = upload(Floats(1001, 41));
  load("axpy")(stream_, 1000, 1.0F, upload(Floats(1000, 1)), y);
  EXPECT_EQ(download(y, 1000), Floats(1000, 1));
  EXPECT_EQ(download(y + 1000, 1), Floats{41});
}

AUTOTUNE_ON_EACH_DRIVER(Evidence);

class EvidenceOnRealKernels : public SafetyOnAGpu {
 protected:
  /// Launches a kernel of "rowsum.cu" at its spec's sizes, on a matrix that is full of `value`.
  testing::AssertionResult sums_rows_of(float value, const Kernel& kernel) {
    float* y = upload(Floats(512, -1));
    kernel(stream_, 512, 4096, upload(Floats(std::size_t{512} * 4096, value)), y);
    const Floats sums = download(y, 512);
    if (sums == Floats(512, 4096 * value)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the first sum is " << sums[0];
  }
};

TEST_P(EvidenceOnRealKernels, ABrokenSumDoesNotWinOnAFirstCallWithZeros) {
  const Kernel kernel = load("zeros", Mode::tune);
  EXPECT_TRUE(sums_rows_of(0, kernel));
  EXPECT_TRUE(sums_rows_of(1, kernel));
  EXPECT_TRUE(sums_rows_of(1, load("zeros", Mode::pinned)));
}

TEST_P(EvidenceOnRealKernels, ASumThatSkipsAFewOfItsTermsIsRejected) {
  const Json result = project_.json("tune dropped_tail.toml");
  EXPECT_TRUE(judged(trial_with(result, "TILE", 64), "ok"));
  for (const int tile : {128, 256, 512})
    EXPECT_TRUE(judged(trial_with(result, "TILE", tile), "wrong_result"));
  EXPECT_LE(best_value(result, "TILE"), 64);
}

TEST_P(EvidenceOnRealKernels, AClipThatNeverClipsWhileTuningVouchesForNothing) {
  constexpr int kCount = 1'048'576;
  EXPECT_TRUE(right_or_unchecked(attempt("tune idle.toml").json(), "ITEMS", 1));
  float* y = upload(Floats(kCount, 5));
  load("idle")(stream_, kCount, 1.0F, y);
  EXPECT_TRUE(download(y, kCount) == Floats(kCount, 1));
}

TEST_P(EvidenceOnRealKernels, AGridThatCoversLittleOfTheOutputIsReported) {
  edit("tail.toml", "\"ceil_div(n, BLOCK * VEC)\"", "1");
  edit("tail.toml", "BLOCK = [128, 256], VEC = [1, 4]", "BLOCK = [128], VEC = [1]");
  const Json result = attempt("tune tail.toml").json();
  EXPECT_GT(result.at("unwritten").to_number<double>(), 0.99);
  EXPECT_FALSE(result.at("notes").as_array().empty());
}

TEST_P(EvidenceOnRealKernels, AVariantThatReplaysItsLastResultIsRejected) {
  EXPECT_TRUE(judged(trial_with(project_.json("tune replay.toml"), "REPLAY", 1), "wrong_result"));
  const Kernel kernel = load("replay");
  EXPECT_TRUE(doubles(kernel, {4096}));
  EXPECT_TRUE(doubles(kernel, {.columns = 4096, .x_offset = kNegativeStart}));
}

TEST_P(EvidenceOnRealKernels, ASumWhoseDefaultAloneIsWrongGivesNoWinner) {
  const Outcome outcome = attempt("tune wrong_default.toml");
  EXPECT_TRUE(ends_with(outcome, 1, {"default", "agree with each other"}));
  EXPECT_TRUE(outcome.json().at("best").is_null());
}

TEST_P(EvidenceOnRealKernels, ASumWhoseVariantsAreAllWrongRunsItsReference) {
  EXPECT_EQ(project_.run("tune all_wrong.toml").status, 1);
  EXPECT_EQ(project_.json("explain all_wrong.toml").at("origin"), "reference");
  EXPECT_TRUE(sums_rows_of(1, load("all_wrong")));
  EXPECT_TRUE(any_mentions(warnings(), "reference"));
}

TEST_P(EvidenceOnRealKernels, PartialSumsStayRightWhenAWinnerWithFewerBlocksArrives) {
  constexpr int kCount = 1'048'576, kParts = kCount / 128;
  Floats terms(kCount);
  for (int i = 0; i < kCount; ++i) terms[i] = static_cast<float>(i % 7);
  const float* x = upload(terms);
  float* parts = upload(Floats(kParts, 0));
  const Session session(options(Mode::background));
  const Kernel kernel = session.kernel(project_.path("psum.toml"));
  for (int round = 0; round < 2; ++round) {
    kernel(stream_, kCount, x, parts);
    const Floats found = download(parts, kParts);
    EXPECT_EQ(std::accumulate(found.begin(), found.end(), 0.0),
              std::accumulate(terms.begin(), terms.end(), 0.0));
    session.wait();
  }
  EXPECT_EQ(value_in(kernel.lookup(), "ITEMS"), 8);
}

TEST_P(EvidenceOnRealKernels, ADeviceVariableIsResetBetweenLaunches) {
  const Json result = project_.json("tune counter.toml");
  EXPECT_TRUE(all_trials_ok(result));
  EXPECT_EQ(result.at("checked"), true);
  EXPECT_GT(result.at("best").at("launches").as_int64(), 1);
  const Kernel kernel = load("counter");
  const int* zero = upload(std::vector<int>{0});
  for (int round = 0; round < 2; ++round)
    EXPECT_TRUE(
        doubles({1'048'576}, [&](const float* x, float* y) { kernel(stream_, 1'048'576, x, y, zero); }));
}

TEST_P(EvidenceOnRealKernels, AHistogramIsProbedWithinTheRangeThatItBears) {
  for (const std::string fill : {", random = [0, 1]", ""}) {
    project_.write("bins.toml", replaced(project_.read("histogram.toml"), ", random = [0, 1]", fill));
    const Json result = project_.json("tune bins.toml");
    EXPECT_TRUE(all_trials_ok(result));
    EXPECT_EQ(result.at("notes"), Json(boost::json::array()));
    EXPECT_EQ(project_.json("explain bins.toml --problem n=77").at("config").at("BLOCK"), 256);
  }
}

AUTOTUNE_ON_EACH_DRIVER(EvidenceOnRealKernels);

}  // namespace
}  // namespace autotune::test
