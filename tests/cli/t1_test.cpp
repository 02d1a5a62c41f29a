// A T1 problem is tuned as it is, however it states its launch size.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

constexpr const char* kT1Problem = R"json({
"ConfigurationSpace": {"TuningParameters": [{"Name": "MICROS", "Values": "[200, 100]"}, {"Name": "bx", "Values": [128]}]},
"KernelSpecification": {"KernelName": "axpy", "KernelFile": "axpy.cu", "LocalSize": {"X": "bx"}, LAUNCH,
  "Arguments": [
    {"Type": "int64", "MemoryType": "Scalar", "FillValue": 1000},
    {"Type": "float", "MemoryType": "Scalar", "FillValue": 2},
    {"Type": "float", "MemoryType": "Vector", "Size": 1000, "AccessType": "ReadOnly", "FillValue": 3},
    {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 1000, "FillValue": 1}],
  "ReferenceArguments": [{"TargetName": "y", "FillValue": 7}]}})json";

TEST(T1, EachDialectOfLaunchSizeCanBeTuned) {
  const Project project;
  const auto tune = [&](const char* launch) {
    project.write("axpy.json", replaced(kT1Problem, "LAUNCH", launch));
    return project.run("tune axpy.json --force");
  };
  for (const char* launch :
       {R"("ProblemSize": [1000], "GridDivX": ["bx"], "GlobalSize": {"X": 1})", R"("ProblemSize": [1000])",
        R"("GlobalSize": {"X": 8}, "GlobalSizeType": "CUDA")",
        R"("GlobalSize": {"X": 1000}, "GlobalSizeType": "OpenCL")"}) {
    const Outcome outcome = tune(launch);
    EXPECT_TRUE(ends_with(outcome, 0, {})) << launch;
    EXPECT_TRUE(mentions(outcome.out, {"MICROS=100", "2.00x"})) << launch;
  }
}

TEST(T1, OutputsAreJudgedAsKttJudgesThem) {
  const Project project;
  // Each of the 1,000 outputs is 7.
  const auto passes = [&](const std::string& expected, const std::string& method,
                          const std::string& threshold) {
    project.write("axpy.json",
                  replaced(replaced(kT1Problem, "LAUNCH", R"("ProblemSize": [1000])"), R"("FillValue": 7)",
                           R"("FillValue": )" + expected + R"(, "ValidationMethod": ")" + method +
                               R"(", "ValidationThreshold": )" + threshold));
    return project.run("tune axpy.json").status == 0;
  };
  EXPECT_TRUE(passes("7.001", "SideBySideComparison", "0.5"));
  EXPECT_FALSE(passes("7.001", "AbsoluteDifference", "0.5"));
  EXPECT_TRUE(passes("7.001", "AbsoluteDifference", "1.5"));
  EXPECT_TRUE(passes("7.00009", "SideBySideRelativeComparison", "1e-9"));
  EXPECT_FALSE(passes("7.00015", "SideBySideRelativeComparison", "1e-5"));
}

}  // namespace
}  // namespace autotune::test
