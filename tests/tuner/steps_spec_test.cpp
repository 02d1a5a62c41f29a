// The keys for steps, locals and the kinds of buffer, and what each step is compiled from.
#include "tests/tuner/specs.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::tuner {
namespace {

constexpr const char* kTwoSteps = R"toml(source = "two.cu"
args = [
  { name = "n", type = "int" },
  { name = "x", type = "float", shape = ["n", 64] },
  { name = "y", type = "float", size = "n", access = "out" },
]
locals = [
  { name = "work", type = "float", size = "n * PARTS" },
  { name = "map", tensor_map = { of = "x", box = [8, 32] } },
  { name = "job", fields = [{ name = "n", from = "n" }, { name = "out", pointer_to = "work" }] },
]
problem = { n = 100 }
params = { PARTS = [1, 2], TILE = [4, 8] }
[[steps]]
kernel = "first"
args = ["map", "job"]
block = 32
grid = 1
[[steps]]
kernel = "second"
when = "PARTS > 1"
args = ["work", "y"]
block = 64
grid = 1
)toml";

constexpr const char* kTwoKernels = R"(__device__ int tile() { return TILE; }
__global__ void first(Map map, Job job) { *job.out = tile(); }
__global__ void second(const float* work, float* y) { *y = work[PARTS]; })";

Program two_steps(Scratch& folder, const std::string& source, const std::string& spec = kTwoSteps) {
  folder.write("two.cu", source);
  return Program(load_spec(folder.write("two.toml", spec)));
}

std::string digest_of(const Program& program, std::size_t step, const Config& config) {
  return program.recipe(program.spec().steps[step], on_sm90(program.spec()), config).digest();
}

TEST(StepsSpec, MistakesAreNamed) {
  for (const auto& [from, to, message] : std::vector<std::array<const char*, 3>>{
           {"source = ", "kernel = 'k'\nsource = ", "this spec has steps"},
           {R"(["map", "job"])", R"(["map", "jobs"])", "did you mean 'job'"},
           {"block = 64\n", "", "steps[1].block: this key is missing"},
           {"block = 64\n", "block = 64\ndependent = true\ncooperative = true\n", "cannot be dependent"},
           {R"(name = "work")", R"(name = "x")", "named 'x' already"},
           {R"("n * PARTS")", R"("n * PARTS", value = 1)", "can only be cleared"},
           {R"(of = "x")", R"(of = "n")", "neither a buffer nor a workspace"},
           {"[8, 32]", "[8]", "expected 2 extents"},
           {R"(["n", 64])", "[1, 1, 1, 1, 1, 1]", "a tensor map can have 5"},
           {R"(pointer_to = "work")", R"(from = "work")", "write pointer_to"},
           {R"(["n", 64])", R"(["n", 64], size = 5)", "a size or a shape, not both"},
           {R"(["n", 64])", R"(["n", 64], strides = [1])", "one stride for each"},
           {R"(["n", 64])", R"(["n", 64], pointers = 3)", "a table of pointers cannot have this key"},
           {R"(["n", 64])", R"(["n", 64], restrict = true)", "only a table of pointers takes this key"},
           {R"(["n", 64])", R"(["n", 64], normal = [1])", "expected [mean, standard deviation]"},
           {R"(name = "job", )", R"(name = "job", align = 12, )", "a power of two"}})
    EXPECT_REFUSED(toml(edited(kTwoSteps, from, to)), message) << to;
}

TEST(StepsSpec, StructsAreLaidOutAsInCxx) {
  const Spec spec = axpy_with(R"({ name = "a", type = "float", value = 2.5 })", R"({ name = "p", fields = [
    { name = "flag", type = "bool", value = true },
    { name = "inner", align = 16, fields = [{ name = "c", type = "int8", value = 1 }, { name = "w", type = "float", size = 3 }] },
    { name = "last", type = "half", value = 1 }] })");
  struct Expected {
    bool flag;
    struct alignas(16) {
      char c;
      float* w;
    } inner;
    short last;
  };
  EXPECT_EQ(spec.arguments[1].bytes, sizeof(Expected));
  EXPECT_EQ(spec.arguments[1].fields.back().offset, offsetof(Expected, last));
  EXPECT_EQ(spec.arguments.back().name, "p.inner.w");
  EXPECT_EQ(spec.arguments.back().within.value().offset, offsetof(Expected, inner.w));
}

TEST(StepsSpec, AStridedBufferReachesFromItsFirstElementToItsLast) {
  const Spec spec = toml(edited(kTwoSteps, R"(["n", 64])", R"(["n", 64], strides = [80, 1])"));
  EXPECT_EQ(on_sm90(spec).elements(spec.arguments[1]), 99 * 80 + 64);
}

TEST(StepsSpec, EachStepIsCompiledOnlyForTheParametersThatItReads) {
  Scratch folder;
  const Program program = two_steps(folder, kTwoKernels);
  EXPECT_EQ(digest_of(program, 0, {1, 4}), digest_of(program, 0, {2, 4}));
  EXPECT_NE(digest_of(program, 0, {1, 4}), digest_of(program, 0, {1, 8}));
  EXPECT_EQ(digest_of(program, 1, {2, 4}), digest_of(program, 1, {2, 8}));
  EXPECT_NE(digest_of(program, 1, {1, 4}), digest_of(program, 1, {2, 4}));
}

TEST(StepsSpec, WhatALibraryOrTheLanguageMayCallStaysInEachStep) {
  Scratch folder;
  for (const auto& [header, name] : {std::pair("#include <cuda/std/utility>", "swap"), {"", "begin"}}) {
    const Program program =
        two_steps(folder, fmt::format("{}\n{}", header,
                                      edited(edited(kTwoKernels, "tile()", name + std::string("(Job)")),
                                             "tile()", name + std::string("(job)"))));
    EXPECT_NE(digest_of(program, 1, {2, 4}), digest_of(program, 1, {2, 8})) << name;
  }
}

TEST(StepsSpec, StepsCannotShareAVariableThatTheyMayChange) {
  Scratch folder;
  const auto check = [&](const std::string& declaration, const char* second = "__global__ void second") {
    const std::string source = edited(edited(kTwoKernels, "return TILE", "return g"), "work[PARTS]", "g");
    const Program program =
        two_steps(folder, declaration + "\n" + edited(source, "__global__ void second", second));
    program.check_together(on_sm90(program.spec()).steps({2, 4}));
  };
  for (const char* changeable :
       {"__device__ int g;", "__device__ const float* g;", "#define DEV __device__\nDEV float g[2];",
        "__device__ float& g() { static float kept; return kept; }", "__device__ struct { float v; } g;"})
    EXPECT_REFUSED(check(changeable), "both use 'g'") << changeable;
  EXPECT_REFUSED(check("#define KERNEL(name) __global__ void name\n__device__ int g;", "KERNEL(second)"),
                 "both use 'g'");
  for (const char* fixed :
       {"__constant__ int g;", "__device__ const int g = 1;", "__device__ float* const g = nullptr;",
        "int g;", "__device__ int g() { static __shared__ int s; static const int c = 1; return s + c; }",
        "struct g { __device__ static int f() { return 1; } static constexpr int c = 1; };"})
    EXPECT_NO_THROW(check(fixed)) << fixed;
}

TEST(StepsSpec, AnEditToAStepOrALocalMakesAnotherKernel) {
  Scratch folder;
  const std::string identity = two_steps(folder, kTwoKernels).identity();
  for (const auto& [from, to] :
       std::vector<std::pair<const char*, const char*>>{{"PARTS > 1", "PARTS > 0"},
                                                        {"block = 64\n", "block = 64\ndependent = true\n"},
                                                        {R"(["work", "y"])", R"(["y", "work"])"},
                                                        {"n * PARTS\"", "n * PARTS\", value = 0"},
                                                        {"[8, 32]", "[8, 32], swizzle = 128"},
                                                        {"[8, 32]", "[8, 32], outside = 'nan'"},
                                                        {R"(pointer_to = "work")", R"(pointer_to = "y")"},
                                                        {R"(["n", 64])", R"(["n", 64], optional = true)"},
                                                        {R"(["n", 64])", R"(["n", 64], strides = [1, "n"])"}})
    EXPECT_NE(two_steps(folder, kTwoKernels, edited(kTwoSteps, from, to)).identity(), identity) << to;
}

}  // namespace
}  // namespace autotune::tuner
