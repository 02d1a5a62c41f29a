// The `kernels` command, and the kernels that it lists.
#include <fmt/format.h>

#include <boost/json/parse.hpp>

#include "base/text.hpp"
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

std::vector<Json> listed_kernels(const Project& project) {
  std::vector<Json> kernels;
  for (const std::string& line : split(project.run("kernels --json").out, "\n"))
    kernels.push_back(boost::json::parse(line));
  EXPECT_FALSE(kernels.empty());
  return kernels;
}

/// Compiles each kernel for `architectures`, and its 16-bit forms, if it has any, for `one_of_them`.
void expect_all_compile(const Project& project, const std::string& architectures,
                        const std::string& one_of_them) {
  for (const Json& kernel : listed_kernels(project)) {
    const auto expect_compiles = [&](const std::string& targets, const std::string& flags) {
      const std::string command =
          fmt::format("compile {} --arch {}{}", kernel.at("name").as_string().c_str(), targets, flags);
      const Json result = project.json(command);
      EXPECT_EQ(result.at("variants").as_array().size(), split(targets, ",").size()) << command;
      for (const Json& variant : result.at("variants").as_array())
        EXPECT_TRUE(judged(variant, "ok")) << command;
    };
    expect_compiles(architectures, "");
    if (!kernel.at("constants").as_object().contains("T")) continue;
    for (const char* flags : {" --set T=float16", " --set T=bfloat16"}) expect_compiles(one_of_them, flags);
  }
}

TEST(BundledKernels, CompileForCurrentGpus) {
  expect_all_compile(Project(), "sm_75,sm_87,sm_90,sm_121", "sm_121");
}

TEST(BundledKernels, GemmCompilesForEightBitFloatsAndFloat32) {
  const Project project;
  for (const char* type : {"float8_e4m3", "float8_e5m2", "float32"}) {
    const Json result = project.json(fmt::format("compile gemm --arch sm_80,sm_90 --set T={}", type));
    for (const Json& variant : result.at("variants").as_array()) EXPECT_TRUE(judged(variant, "ok")) << type;
  }
}

TEST(BundledKernels, CompileForOldJetsonsWithNvrtc12) {
  const char* library = std::getenv("AUTOTUNE_TEST_NVRTC12");
  if (library == nullptr || *library == '\0') GTEST_SKIP() << "AUTOTUNE_TEST_NVRTC12 names no libnvrtc.so.12";
  Project project;
  project.variables["AUTOTUNE_NVRTC"] = library;
  expect_all_compile(project, "sm_53,sm_62", "sm_53");
}

TEST(KernelsCommand, ListsAllAndShowsOneInFull) {
  const Project project;
  const std::string list = project.run("kernels").out;
  EXPECT_TRUE(mentions(list, {"pointwise: ", "arguments", "problem", "constants"}));
  EXPECT_FALSE(mentions(list, {"  parameters  "}));
  EXPECT_FALSE(mentions(list, {"elements: "}));
  EXPECT_TRUE(
      mentions(project.run("kernels pointwise --set T=float16").out, {"const float16 ", "  parameters  "}));
  EXPECT_FALSE(project.json("kernels pointwise").at("params").as_object().empty());
}

TEST(KernelsCommand, MistakesAreNamed) {
  const Project project;
  EXPECT_TRUE(ends_with(project.run("kernels pointwize"), 2, {"did you mean 'pointwise'?"}));
  EXPECT_TRUE(ends_with(project.run("kernels --copy mine"), 2, {"--copy needs a kernel's NAME"}));
  EXPECT_TRUE(ends_with(project.run("kernels --set T=half"), 2, {"--set needs a kernel's NAME"}));
  EXPECT_TRUE(ends_with(project.run("kernels pointwise --copy mine --set T=half"), 2, {"leave out --set"}));
  EXPECT_TRUE(ends_with(project.run("kernels pointwise --copy axpy.cu"), 2, {"cannot make this folder"}));
  EXPECT_FALSE(fs::exists(project.path("mine")));
}

TEST(KernelsCommand, ACopyHasTheBinariesOfItsOriginal) {
  const Project project;
  EXPECT_TRUE(mentions(project.json("kernels pointwise --copy my/own").at("files"),
                       {"my/own/pointwise.toml", "my/own/pointwise.cu"}));
  EXPECT_EQ(project.json("compile pointwise --arch sm_80").at("compiled"), 1);
  EXPECT_EQ(project.json("compile my/own/pointwise.toml --arch sm_80").at("cached"), 1);
}

TEST(KernelsCommand, ACopyNeverOverwritesAnEdit) {
  const Project project;
  for (int round = 0; round < 2; ++round) EXPECT_EQ(project.run("kernels pointwise --copy mine").status, 0);
  fs::remove(project.path("mine/pointwise.cu"));
  project.write("mine/pointwise.toml", "# Edited.");
  EXPECT_TRUE(
      ends_with(project.run("kernels pointwise --copy mine"), 2, {"pointwise.toml exists and differs"}));
  EXPECT_EQ(project.read("mine/pointwise.toml"), "# Edited.");
  EXPECT_FALSE(fs::exists(project.path("mine/pointwise.cu")));
}

}  // namespace
}  // namespace autotune::test
