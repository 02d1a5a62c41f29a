#include <random>
#include <set>

#include "jit/compile/compiler.hpp"
#include "tests/tuner/specs.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::tuner {
namespace {

constexpr const char* kAxpySource =
    "__global__ void axpy(int n, float a, const float* x, float* y) { *y = UNROLL; }";

Program program_in(Scratch& folder, const std::string& spec, const std::string& source = kAxpySource) {
  folder.write("axpy.cu", source);
  return Program(load_spec(folder.write("axpy.toml", spec)));
}

jit::Recipe recipe_of(const Program& program, const Config& config) {
  return program.recipe(program.spec().steps[0], on_sm90(program.spec()), config);
}

jit::Binary compiled(const jit::Recipe& recipe) {
  return jit::Compiler(Environment::read(), {}).compile(recipe, "sm_80");
}

TEST(Programs, ParametersThatOnlyTheLaunchUsesShareARecipe) {
  Scratch folder;
  const Program program = program_in(folder, kAxpy, std::string("// BLOCK\n") + kAxpySource);
  EXPECT_EQ(recipe_of(program, {1, 64}).digest(), recipe_of(program, {1, 256}).digest());
  EXPECT_NE(recipe_of(program, {1, 64}).digest(), recipe_of(program, {2, 64}).digest());
  for (const char* use : {"#include \"a.h\"\n", "#define PASTED BL##OCK\n"}) {
    folder.write("a.h", "int x = BLOCK;");
    const Program user = program_in(folder, kAxpy, std::string(use) + kAxpySource);
    EXPECT_NE(recipe_of(user, {1, 64}).digest(), recipe_of(user, {1, 256}).digest()) << use;
  }
}

TEST(Programs, TheJsonFormOfASpecIsTheSameProgram) {
  const std::string json = R"json({"autotune": 1, "source": "axpy.cu", "kernel": "axpy",
    "constraints": ["BLOCK * UNROLL <= 512"],
    "args": [{"name": "n", "type": "int32"}, {"name": "a", "type": "float", "value": 2.5},
             {"name": "x", "type": "T", "size": "n"}, {"name": "y", "type": "T", "size": "n", "access": "inout"}],
    "constants": {"T": "float"}, "problem": {"n": 1000},
    "params": {"UNROLL": "[2**i for i in range(3)]", "BLOCK": [256, 64]},
    "launch": {"block": "BLOCK", "grid": "ceil_div(n, BLOCK * UNROLL)"}})json";
  Scratch folder;
  const Program from_toml = program_in(folder, kAxpy), from_json(load_spec(folder.write("axpy.json", json)));
  EXPECT_EQ(from_json.identity(), from_toml.identity());
  EXPECT_EQ(from_json.space(), from_toml.space());
  EXPECT_EQ(Program(load_bundle(parse_bundle(from_json.record().bundle))).identity(), from_toml.identity());
  EXPECT_EQ(parse_spec(json, "a.json", {{"T", "half"}}).arguments[2].array->type.name(), "float16");
  EXPECT_REFUSED(parse_spec(edited(json, ": 1,", ": 2,"), "a.json"),
                 "a.json: autotune: this spec has the form 2");
  EXPECT_REFUSED(parse_spec(edited(json, "access", "acess"), "a.json"),
                 "a.json: args[3].acess: unknown key; did you mean 'access'?");
  EXPECT_REFUSED(parse_spec(edited(json, "2.5", "null"), "a.json"), "args[1].value: expected a number");
  EXPECT_REFUSED(parse_spec(edited(json, R"("autotune": 1,)", ""), "a.json"), R"(add "autotune": 1)");
}

TEST(Programs, EveryKindOfArgumentKeepsItsDigestOfFormat1) {
  const std::string spec = R"toml(source = "k.cu"
    kernel = "k"
    symbols = [{ name = "c", type = "float", size = 4, value = 2 }]
    args = [
      { name = "t", type = "float2", size = ["n", 3], random = [0, 2], texture = { filter = "linear", address = "wrap", normalized = true } },
      { name = "s", fields = [{ name = "n", type = "int" }, { name = "f", type = "double", value = 2 }] },
      { name = "y", type = "half", size = "n", access = "out", rtol = 0.1, expected = "e.npy" },
    ]
    problem = { n = 5 }
    params = { B = [1, 2] }
    launch = { block = "B", grid = ["n", 2], cluster = 2, cooperative = true, shared = 4 }
  )toml";
  Scratch folder;
  folder.write("k.cu", "__global__ void k(){} __global__ void r(){}\n");
  const auto digest = [&](const std::string& more) {
    return Program(load_spec(folder.write("k.toml", spec + more))).former_identity();
  };
  EXPECT_EQ(digest(""), "3793335916c78b7e6346716702565409");
  EXPECT_EQ(digest("verify = { reference = 'r', cluster = 3 }"), "413e3b13c9a4fc93bfeea5625b907dac");
  EXPECT_EQ(digest("verify = { reference = 'r', grid = 3, problems = [{ n = 2 }], misaligned = true }"),
            "bb9862352544d5f0a7a6effc6c918d35");
}

TEST(Programs, EveryMixOfEditsHasItsOwnIdentityInAnyFolder) {
  const std::vector<std::pair<const char*, const char*>> edits{
      {"<= 512", "<= 513"},
      {"2.5", "3.5"},
      {"int32", "int64"},
      {"inout", "out"},
      {"[256, 64]", "[64, 256]"},
      {"block =", "shared = 4\nblock ="},
      {"size = \"n\"", "size = 'n + 1'"},
      {"T = \"float\"", "T = 'int'"},
      {"args", "options = ['-G']\nargs"},
      {"[launch]", "[verify]\nrtol = 0.5\n[launch]"}};
  const auto digests = [](const Program& program) { return program.identity() + program.space(); };
  std::mt19937 random(3);
  std::set<std::size_t> mixes;
  std::set<std::string> identities;
  Scratch here, there;
  for (std::size_t round = 0; round < 100; ++round) {
    const std::size_t mix = round <= edits.size() ? (1U << round) / 2 : random() % (1U << edits.size());
    std::string text = kAxpy;
    for (std::size_t i = 0; i < edits.size(); ++i)
      if ((mix >> i & 1) != 0) text = edited(text, edits[i].first, edits[i].second);
    const std::string identity = digests(program_in(here, text));
    ASSERT_EQ(identities.insert(identity).second, mixes.insert(mix).second) << text;
    ASSERT_EQ(digests(program_in(there, "# Moved.\n" + edited(text, "1_000", "5"))), identity);
  }
  EXPECT_FALSE(identities.contains(digests(program_in(here, kAxpy, edited(kAxpySource, "*y =", "*y +=")))));
}

TEST(Programs, WhatDecidesNeitherWhatRunsNorWhatIsRightLeavesTheIdentityAlone) {
  Scratch folder;
  const Program plain = program_in(folder, kAxpy);
  for (const std::string& spec :
       {std::string(kAxpy) + "[verify]\nproblems = [{ n = 3 }]\nmisaligned = true",
        std::string(kAxpy) + "[verify]\nconstraints_complete = true",
        "bytes = '12 * n'\nflops = '2 * n'\ndispatch = { n = 'exact' }\n" + std::string(kAxpy)}) {
    EXPECT_EQ(program_in(folder, spec).identity(), plain.identity()) << spec;
    EXPECT_EQ(program_in(folder, spec).space(), plain.space()) << spec;
  }
  EXPECT_EQ(
      program_in(folder, kAxpy, "/* Axpy. */\n\n" + std::string(kAxpySource) + "  // The end.").identity(),
      plain.identity());
}

TEST(Programs, AWiderSpaceKeepsTheIdentityAndAnotherDefaultDoesNot) {
  Scratch folder;
  const Program plain = program_in(folder, kAxpy);
  for (const auto& [from, to] : {std::pair{"[256, 64]", "[256, 64, 32]"}, {"<= 512", "<= 1024"}}) {
    const Program wider = program_in(folder, edited(kAxpy, from, to));
    EXPECT_EQ(wider.identity(), plain.identity()) << to;
    EXPECT_NE(wider.space(), plain.space()) << to;
  }
  // The default is what the others were checked against.
  EXPECT_NE(program_in(folder, edited(kAxpy, "[256, 64]", "[64, 256]")).identity(), plain.identity());
}

TEST(Programs, ASourceMayDefineItsOwnElementTypes) {
  Scratch folder;
  const std::string source =
      "struct float16 { short bits; };\n"
      "__global__ void axpy(int n, float a, const float16* x, float16* y) {}";
  const Program program = program_in(folder, edited(kAxpy, "T = \"float\"", "T = 'float16'"), source);
  const jit::Binary binary = compiled(recipe_of(program, {1, 64}));
  EXPECT_NO_THROW(check_signature(program.spec(), program.spec().steps[0], binary));
  const Spec other = axpy_with("T = \"float\"", "T = 'bfloat16'");
  EXPECT_REFUSED(check_signature(other, other.steps[0], binary), "the types differ");
}

TEST(Programs, ABinarysKeyHasTheCompilersVersionAndNotItsPath) {
  Scratch folder;
  const jit::Recipe recipe =
      recipe_of(program_in(folder, kAxpy, std::string("#include <cuda_fp16.h>\n") + kAxpySource), {1, 64});
  const cache::BinaryKey key = recipe.key({"a", 13000, {}, {"a"}, "13.0"}, "sm_90");
  EXPECT_EQ(key, recipe.key({"b", 13000, {}, {"b"}, "13.0"}, "sm_90"));
  EXPECT_NE(key, recipe.key({"a", 13010, {}, {"a"}, "13.0"}, "sm_90"));
  EXPECT_NE(key, recipe.key({"a", 13000, {}, {"a"}, "13.1"}, "sm_90"));
  EXPECT_NE(key, recipe.key({"a", 13000, {}, {"a"}, "13.0"}, "sm_80"));
}

TEST(Programs, AParameterMayChooseAHeader) {
  Scratch folder;
  const std::string spec = edited(kAxpy, "[launch]", "IMPL = ['\"a.h\"', '\"b.h\"']\n[launch]");
  folder.write("a.h", "#error the other one");
  folder.write("b.h", kAxpySource);
  const Program program = program_in(folder, spec, "#include IMPL\n");
  const jit::Binary binary = compiled(recipe_of(program, {1, 64, "\"b.h\""}));
  EXPECT_TRUE(binary.ok()) << binary.log;
  folder.write("a.h", "// Edited.");
  EXPECT_NE(program_in(folder, spec, "#include IMPL\n").identity(), program.identity());
}

TEST(Programs, AMissingSourceOrKernelIsNamed) {
  Scratch folder;
  EXPECT_REFUSED(program_in(folder, edited(kAxpy, "axpy.cu", "gone.cu")),
                 "axpy.toml:1: source: there is no file");
  EXPECT_REFUSED(program_in(folder, kAxpy, "__global__ void saxpy() {}"), "did you mean 'saxpy'?");
}

TEST(Programs, ArgumentsMustMatchTheCompiledKernel) {
  Scratch folder;
  const jit::Binary binary = compiled(recipe_of(program_in(folder, kAxpy), {1, 64}));
  const auto check = [&](const char* from, const char* to) {
    const Spec spec = axpy_with(from, to);
    check_signature(spec, spec.steps[0], binary);
  };
  EXPECT_NO_THROW(check("int32", "uint32"));
  EXPECT_REFUSED(check("int32", "int64"), "parameter 1 of axpy is int: 8 bytes against 4");
  EXPECT_REFUSED(check("int32", "float"), "the types differ");
  EXPECT_REFUSED(check("T = \"float\"", "T = 'double'"),
                 "axpy.toml:7: args[2]: the argument 'x' is `const float64 x[n]`");
  EXPECT_REFUSED(check("\"T\", size = \"n\"", "'int64', value = 1"), "a pointer needs a buffer");
  EXPECT_REFUSED(check("size = \"n\"", "size = 1, access = 'out'"), "cannot write to it");
  EXPECT_REFUSED(check("size = \"n\"", "size = 1, access = 'scratch'"), "cannot write to it");
  EXPECT_REFUSED(check("{ name = \"n\", type = \"int32\" },", ""),
                 "lists 3 arguments, but the kernel takes 4");
}

}  // namespace
}  // namespace autotune::tuner
