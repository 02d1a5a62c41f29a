// `compile --keep`.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

/// The contents of the files in `folder` whose names end with `ending`, by their paths in the project.
std::map<std::string, std::string> kept(const Project& project, const std::string& folder,
                                        const std::string& ending) {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::directory_iterator(project.path(folder)))
    if (const std::string name = folder + "/" + entry.path().filename().string(); name.ends_with(ending))
      files[name] = project.read(name);
  return files;
}

std::string only_kept(const Project& project, const std::string& ending) {
  const auto files = kept(project, "out", ending);
  EXPECT_EQ(files.size(), 1U) << ending;
  return files.empty() ? "" : files.begin()->second;
}

TEST(Keep, LeavesTheSameFilesWhenTheBinariesComeFromTheCache) {
  const Project project;
  project.write("axpy.toml", scripted_spec("MICROS = [200, 100]"));
  const std::string command = "compile axpy.toml --all --arch sm_80,sm_90 --keep deep/out";
  EXPECT_EQ(project.json(command).at("compiled"), 4);
  const auto first = kept(project, "deep/out", "");
  EXPECT_EQ(kept(project, "deep/out", ".cubin").size(), 4U);
  for (const auto& [name, text] : first) {
    const std::string ending = fs::path(name).extension();
    const std::string expected = ending == ".cubin"     ? "ELF"
                                 : ending == ".options" ? "--gpu-architecture=sm_"
                                 : ending == ".cu"      ? "#define MICROS"
                                                        : "";
    EXPECT_TRUE(mentions(text, {expected})) << name;
  }
  fs::remove_all(project.path("deep"));
  EXPECT_EQ(project.json(command).at("compiled"), 0);
  EXPECT_TRUE(kept(project, "deep/out", "") == first);
}

TEST(Keep, MakesNoBatchAndNamesTheKernelOfACachedOne) {
  Project project;
  project.write("fill.cu", "#include <cuda/std/type_traits>\n__global__ void fill(int* x) { *x = VALUE; }");
  project.write("fill.toml", R"(
    kernel = "fill"
    args = [{ name = "x", type = "int", size = 1, access = "out" }]
    launch = { block = 1, grid = 1 }
    params = { VALUE = [1, 2, 3, 4, 5, 6] })");
  const std::string command = "compile fill.toml --all --arch sm_90 --jobs 1";
  project.json(command + " --keep plain");
  EXPECT_EQ(kept(project, "plain", ".entry").size(), 0U);

  project.variables["AUTOTUNE_CACHE"] = project.path("other.db");
  project.json(command);
  EXPECT_EQ(project.json(command + " --keep out").at("cached"), 6);
  const auto entries = kept(project, "out", ".entry");
  EXPECT_EQ(entries.size(), 5U);
  for (const auto& [name, entry] : entries)
    EXPECT_TRUE(
        mentions(project.read(replaced(name, ".entry", ".cubin")), {".text." + replaced(entry, "\n", "")}));
}

TEST(Keep, LeavesPtxForAGpuThatIsNewerThanTheCompiler) {
  Project project;
  project.use_stand_in("cc=200");
  project.write("axpy.toml", scripted_spec(""));
  project.json("compile axpy.toml --keep out");
  const std::string ptx = only_kept(project, ".ptx");
  EXPECT_TRUE(mentions(ptx, {".entry"}));
  EXPECT_EQ(ptx.find('\0'), std::string::npos);
}

TEST(Keep, LeavesTheTextAndTheLogOfAFailedCompile) {
  const Project project;
  project.write("axpy.toml", scripted_spec(""));
  project.write("axpy.cu", std::string(kScriptedSource) + "\n#error planted\n");
  EXPECT_EQ(project.run("compile axpy.toml --keep out").status, 1);
  EXPECT_TRUE(mentions(only_kept(project, ".include-0.h"), {"#error planted"}));
  EXPECT_TRUE(mentions(only_kept(project, ".log"), {"planted"}));
  EXPECT_TRUE(kept(project, "out", ".cubin").empty());
}

TEST(Keep, GivesEachVariantASafeNameOfItsOwn) {
  const Project project;
  project.write("axpy.cu", std::string(kScriptedSource) + "\n#ifdef WORD\n#endif\n");
  project.write("axpy.toml",
                scripted_spec("WORD = ['../../a b', '..;..;a;b', '" + std::string(400, 'x') + "']"));
  project.json("compile axpy.toml --all --keep out");
  EXPECT_EQ(kept(project, "out", ".cubin").size(), 3U);
  for (const auto& file : kept(project, "out", ""))
    EXPECT_EQ(file.first.find_first_of(" ;'\""), std::string::npos) << file.first;
}

TEST(Keep, NeverReplacesTheUsersFiles) {
  const Project project;
  project.write("axpy.toml", scripted_spec(""));
  const std::string source = project.read("axpy.cu");
  project.json("compile axpy.toml --keep .");
  project.json("compile axpy.toml --keep out");
  const fs::path text = project.path(kept(project, "out", ".cu").begin()->first);
  fs::remove(text);
  fs::create_symlink(project.path("axpy.cu"), text);
  EXPECT_TRUE(ends_with(project.run("compile axpy.toml --keep out"), 2, {"it would replace"}));
  EXPECT_TRUE(ends_with(project.run("compile axpy.toml --keep axpy.cu"), 2, {"cannot create the folder"}));
  EXPECT_EQ(project.read("axpy.cu"), source);
}

}  // namespace
}  // namespace autotune::test
