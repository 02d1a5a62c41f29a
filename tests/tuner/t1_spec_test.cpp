
#include "base/text.hpp"
#include "tests/tuner/specs.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/search/space.hpp"

namespace autotune::tuner {
namespace {

constexpr const char* kT1 = R"json({"ConfigurationSpace": {
  "TuningParameters": [{"Name": "bx", "Values": "[16, 32, 64]", "Default": 32}, {"Name": "tile", "Values": [1, 2]}],
  "Conditions": [{"Expression": "bx * tile <= 64", "Parameters": ["bx"]}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "k", "KernelFile": "k.cu",
  "LocalSize": {"X": "bx"}, "GlobalSize": {"X": "640"}, "GlobalSizeType": "CUDA",
  "ProblemSize": [1000, 7], "GridDivX": ["bx", "tile"],
  "Arguments": [
    {"Name": "out", "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0] * max(tile)", "AccessType": "WriteOnly"},
    {"Name": "f", "Type": "float", "MemoryType": "Vector", "Size": 9, "MemType": "Constant"}]}})json";

std::string for_ktt() {
  return edited(edited(kT1, R"("ProblemSize": [1000, 7], "GridDivX": ["bx", "tile"],)", ""), "ProblemSize[0]",
                "1000");
}

Spec t1_with(std::string_view from, std::string_view to) {
  return parse_spec(edited(kT1, from, to), "k.json");
}
jit::Extent grid_of(const Spec& spec) { return on_sm90(spec).fit(spec.steps[0], {32, 2}).geometry.grid; }

TEST(T1Spec, ReadsTheSpaceAndTheArguments) {
  const Spec spec = parse_spec(kT1, "k.json");
  ASSERT_EQ(spec.defect, "");
  const Space space(on_sm90(spec));
  EXPECT_EQ(space.size(), 5U);
  EXPECT_EQ(config_text(spec, space.config(space.default_point())), "bx=32 tile=1");
  EXPECT_EQ(on_sm90(spec).elements(spec.arguments[0]), 2000);
  EXPECT_EQ(spec.arguments[0].access(), Access::out);
  EXPECT_TRUE(spec.arguments[1].is_symbol() && spec.arguments[1].passed && !spec.arguments[1].written());
}

TEST(T1Spec, ADefaultInQuotesIsTheSameDefault) {
  const Spec spec = t1_with("\"Default\": 32", R"("Default": "32")");
  EXPECT_EQ(Space(on_sm90(spec)).default_point(), (Point{1, 0}));
}

TEST(T1Spec, ADefaultOutsideItsValuesIsRefusedWhereThereIsAChoice) {
  const Spec stray = t1_with("\"Default\": 32", "\"Default\": 48"), only = t1_with("[16, 32, 64]", "[16]");
  EXPECT_REFUSED(Space(on_sm90(stray)), "the Default of bx, 48, is not among these values");
  EXPECT_EQ(Space(on_sm90(only)).default_point(), (Point{0, 0}));
}

TEST(T1Spec, AMisspeltWordIsNotTakenForAnother) {
  const std::string ktt = for_ktt();
  EXPECT_HAS(parse_spec(edited(ktt, R"(Type": "CUDA)", R"(Type": "OpneCL)"), "k.json").defect,
             "did you mean 'OpenCL'?");
  EXPECT_HAS(t1_with(R"("X": "bx")", R"("XX": "bx")").defect, "did you mean 'X'?");
  EXPECT_HAS(t1_with("WriteOnly", "WriteOnyl").defect, "did you mean 'WriteOnly'?");
}

TEST(T1Spec, ReadsEachDialectOfLaunchSize) {
  EXPECT_EQ(grid_of(parse_spec(kT1, "k.json")), (jit::Extent{16, 7, 1}));
  const std::string ktt = for_ktt();
  EXPECT_EQ(grid_of(parse_spec(ktt, "k.json")), (jit::Extent{640, 1, 1}));
  EXPECT_EQ(grid_of(parse_spec(edited(ktt, R"(Type": "CUDA)", R"(Type": "OpenCL)"), "k.json")),
            (jit::Extent{20, 1, 1}));
  EXPECT_EQ(grid_of(parse_spec(edited(kT1, R"("GlobalSize": {"X": "640"},)", ""), "k.json")),
            (jit::Extent{16, 7, 1}));
}

TEST(T1Spec, AKernelThatCannotRunStillHasASpace) {
  const Spec spec = t1_with("CUDA", "OpenCL");
  EXPECT_HAS(spec.defect, "k.json: KernelSpecification.Language: the kernel is written in OpenCL");
  EXPECT_EQ(Space(on_sm90(spec)).size(), 5U);
  EXPECT_HAS(t1_with("float", "flaot").defect, "Arguments[0].Type: unknown type 'flaot'");
}

TEST(T1Spec, MistakesHaveAPlaceAndACause) {
  EXPECT_REFUSED(t1_with("\"Conditions\":", "\"Conditions\""), "k.json:3:16: not valid JSON");
  EXPECT_REFUSED(t1_with("Conditions", "Condition"), "did you mean 'Conditions'?");
  EXPECT_REFUSED(t1_with("bx * tile", "by * tile"), "k.json: ConfigurationSpace.Conditions[0].Expression");
  EXPECT_REFUSED(t1_with("\"tile\"", "\"bx\""), "'bx' already stands for");
  EXPECT_REFUSED(parse_spec("{}", "k.json"), "no T1 problem");
}

TEST(T1Spec, PublishedSpacesHaveTheCountsThatPythonGives) {
  const char* data = std::getenv("AUTOTUNE_TEST_DATA");
  if (data == nullptr || *data == '\0')
    GTEST_SKIP() << "AUTOTUNE_TEST_DATA names no folder with t1/counts.csv";
  const fs::path folder = fs::path(data) / "t1";
  const std::vector<std::string> rows = split(read_text(folder / "counts.csv", 1 << 20), "\n");
  ASSERT_GT(rows.size(), 1U);
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const std::string file = split(rows[i], ",").at(0);
    const Spec spec = load_spec(folder / file).spec;
    const Space space(on_sm90(spec));
    EXPECT_EQ(fmt::format("{},{:.0f},{}", file, space.total(), space.size().value_or(0)), rows[i]);
  }
}

TEST(T1Spec, WithAProblemSizeAndNoDivisorsTheBlockDividesIt) {
  for (const char* divisors : {R"("GridDivX": [],)", ""}) {
    const Spec spec = t1_with(R"("GridDivX": ["bx", "tile"],)", divisors);
    const Binding binding(spec, jit::absent_device("sm_90"), {});
    EXPECT_EQ(binding.fit(spec.steps[0], {32, 2}, {}).geometry.grid, (jit::Extent{32, 7, 1}));
  }
}

TEST(T1Spec, TypesAndTemplatesAreThoseOfTheSchemaAndOfKtt) {
  const Spec wide = t1_with(R"("f", "Type": "float")", R"("f", "Type": "float16")");
  EXPECT_EQ(wide.arguments[1].array->type.name(), "float32");
  EXPECT_EQ(wide.arguments[1].array->extents[0].integer({}), 9 * 16);
  EXPECT_EQ(t1_with(R"("Language": "CUDA")", R"("KernelTypeNames": ["float", "int"])").steps[0].kernel,
            "k<float, int>");
}

TEST(T1Spec, ConditionsMayUseSetsNoneAndPythonsOtherFunctions) {
  for (const auto& [condition, count] : {std::pair("bx in {16, 64}", 4U),
                                         {"all(v > 1 for v in [bx, tile])", 3U},
                                         {"any([bx == 16, tile == 2])", 4U},
                                         {"divmod(bx, 24) == (1, 8)", 2U},
                                         {"tile != None", 6U}}) {
    const Spec spec = t1_with("bx * tile <= 64", condition);
    EXPECT_EQ(Space(Binding(spec, jit::absent_device("sm_90"), {})).size(), count) << condition;
  }
}

}  // namespace
}  // namespace autotune::tuner
