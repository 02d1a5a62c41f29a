
#include "tests/tuner/specs.hpp"
#include "tuner/formats/load.hpp"

namespace autotune::tuner {
namespace {

TEST(TomlSpec, KeepsTheWrittenOrderAndGivesTheLaunch) {
  const Spec spec = toml(kAxpy);
  EXPECT_EQ(config_text(spec, {2, 64}), "UNROLL=2 BLOCK=64");
  const Binding binding = on_sm90(spec);
  EXPECT_EQ(binding.fit(spec.steps[0], {2, 64}).geometry.grid, (jit::Extent{8, 1, 1}));
  EXPECT_EQ(binding.elements(spec.arguments[2]), 1000);
  EXPECT_FALSE(binding.broken_constraint({2, 256}));
  EXPECT_TRUE(binding.broken_constraint({4, 256}));
}

TEST(TomlSpec, AGridSeesDerivedValuesAndTheOccupancy) {
  const Spec spec =
      axpy_with("\"ceil_div(n, BLOCK * UNROLL)\"", "['blocks_per_sm', 'twice']\n[derived]\ntwice = '2 * cc'");
  EXPECT_EQ(on_sm90(spec).fit(spec.steps[0], {1, 256}, {64}).geometry.grid, (jit::Extent{4, 180, 1}));
}

TEST(TomlSpec, TheCallerMayReplaceConstantsAndSizes) {
  const Spec spec = parse_spec(kAxpy, "axpy.toml", {{"T", "half"}});
  EXPECT_EQ(spec.arguments[2].array->type.name(), "float16");
  EXPECT_EQ(choose_sizes(spec, {{"n", 1e6}}), Sizes{1'000'000});
  EXPECT_REFUSED(choose_sizes(spec, {{"m", 1}}), "no problem size 'm'");
  EXPECT_REFUSED(choose_sizes(spec, {{"n", -1}}), "cannot be negative");
  EXPECT_REFUSED(parse_spec(kAxpy, "axpy.toml", {{"U", 1}}), "no constant 'U'");
}

TEST(TomlSpec, AScratchBufferIsNoWorkToDo) {
  const auto work_at_zero = [](const std::string& size_of_y) {
    std::string text =
        edited(kAxpy, "size = \"n\", access = \"inout\" },",
               "size = " + size_of_y +
                   ", access = 'out' },\n{ name = 'w', type = 'int', size = 8, access = 'scratch' },");
    text = edited(edited(text, "1_000", "0"), "ceil_div(n, BLOCK * UNROLL)", "1");
    return on_sm90(toml(text)).work({1, 64});
  };
  EXPECT_EQ(work_at_zero("'n'"), Work::none);
  EXPECT_EQ(work_at_zero("1"), Work::no_inputs);
}

TEST(TomlSpec, MistakesHaveAPlaceAndACause) {
  const std::vector<std::array<const char*, 3>> mistakes{
      {"kernel =", "kernel", "axpy.toml:2:8: "},
      {"constraints", "constraint", "axpy.toml:3: constraint: unknown key; did you mean 'constraints'?"},
      {"kernel = \"axpy\"", "", "axpy.toml: kernel: this key is missing"},
      {"BLOCK * UNROLL <=", "BLOK <=", "axpy.toml:3: constraints[0]: in \"BLOK <= 512\" at column 1"},
      {"\"int32\"", "'int33'", "axpy.toml:5: args[0].type: unknown type 'int33'"},
      {", value = 2.5", "", "axpy.toml:6: args[1]: 'a' needs a value"},
      {"\"inout\"", "'rw'", "axpy.toml:8: args[3].access: unknown access"},
      {"\"inout\"", "'scratch', rtol = 0.1", "args[3].rtol: a scratch buffer is never compared"},
      {"access = \"inout\"", "expected = 'y.npy'", "args[3].expected: an input is never compared"},
      {"access = \"inout\"", "symbol = 'false'", "args[3].symbol: expected true or false"},
      {"args", "bytes = 'n * BLOCK'\nargs", "cannot use the parameter BLOCK"},
      {"[launch]", "[verify]\nmisaligned = true\n[launch]", "verify.problems, and there are none"},
      {"[launch]", "[verify]\nmisaligned = 'no'\n[launch]", "expected true or false"},
      {"\"inout\"", "'out', compare = 'anyorder'", "did you mean 'any_order'?"},
      {"\"inout\"", "'out', mismatches = 5", "args[3].mismatches: expected a fraction"},
      {"\"inout\"", "'out', compare = 'none', atol = 1", "remove one of the two keys"},
      {"\"inout\"", "'partial_sums', mismatches = 0.1", "compared by their total"},
      {"\"inout\"", "'in', compare = 'none'", "an input is never compared"},
      {"args", "dispatch = { m = 'exact' }\nargs", "dispatch.m: unknown key"},
      {"args", "dispatch = { n = 'exakt' }\nargs", "did you mean 'exact'?"},
      {"args", "dispatch = { n = [8, -1] }\nargs", "cannot be negative"},
      {"BLOCK * UNROLL <=", "alignment(a) <=", "alignment"},
      {"block = \"BLOCK\"", "block = 'alignment(x)'", "only a constraint"},
      {"\"y\"", "'x'", "two arguments named 'x'"},
      {"size = \"n\"", "size = 'BLOCK'", "cannot use the parameter BLOCK"},
      {"[launch]", "[verify]\nblock = 1\n[launch]", "verify.reference, and there is none"},
      {"size = \"n\"", "size = 1, value = 1, random = [0, 1]", "only one of"},
      {"block = \"BLOCK\"", "block = 'blocks_per_sm'", "only a grid"},
      {"block = \"BLOCK\"", "block = [1, 1, 1, 1]", "up to three"},
      {"BLOCK = [", "n = [", "'n' already stands for"},
      {"1_000", "-1", "axpy.toml:13: problem.n: a problem size cannot be negative"},
      {"args", "options = ['-dlto']\nargs", "remove '-dlto'"},
      {"[launch]", "[verify]\nrtol = -1\n[launch]", "verify.rtol: expected a number"}};
  for (const auto& mistake : mistakes) EXPECT_REFUSED(axpy_with(mistake[0], mistake[1]), mistake[2]);
}

TEST(TomlSpec, ConstraintsWrittenBelowATableAreNotTakenForAParameter) {
  EXPECT_REFUSED(axpy_with("[launch]", "constraints = ['BLOCK > 64']\n[launch]"),
                 "axpy.toml:17: params.constraints: move this key above the first [table]");
}

TEST(LoadSpec, AStoredSpecKeepsAConstantThatReadsAsAnObjective) {
  std::string text = kAxpy;
  text.insert(text.find('\n', text.find("[constants]")), "\nobjective = 'energy'");
  EXPECT_REFUSED(parse_spec(text, "axpy.toml", {}), "move this key");
  EXPECT_EQ(load_bundle({"axpy.toml", text}).spec.constants.at(0).first, "objective");
}

TEST(LoadSpec, TakesFilesAndBundledNames) {
  Scratch folder;
  EXPECT_EQ(load_spec(folder.write("a.toml", std::string("\xEF\xBB\xBF") + kAxpy)).spec.source,
            folder / "axpy.cu");
  ASSERT_FALSE(bundled_names().empty());
  for (const std::string& name : bundled_names()) EXPECT_EQ(load_spec(name).spec.name, name);
  EXPECT_REFUSED(load_spec("pointwize"), "did you mean 'pointwise'?");
  EXPECT_REFUSED(load_spec("axpy.cu"), "a kernel's source");
}

}  // namespace
}  // namespace autotune::tuner
