// What a second run may take from the cache, and what it may not.
#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

TEST(Caching, ASecondRunCompilesAndLaunchesNothing) {
  Project project;
  project.use_no_shared_cache();
  const std::string spec = scripted_spec("MICROS = [200, 100]");
  const Json first = project.tune(spec);
  EXPECT_NE(first.at("compiled"), 0);
  const Json forced = project.tune(spec, "--force");
  EXPECT_EQ(forced.at("cached"), false);
  EXPECT_EQ(forced.at("compiled"), 0);

  const std::size_t launches = project.launches().size();
  project.variables["AUTOTUNE_NVRTC"] = project.path("absent.so");
  const Json second = project.tune(spec);
  EXPECT_EQ(second.at("cached"), true);
  EXPECT_EQ(second.at("best").at("config"), first.at("best").at("config"));
  EXPECT_EQ(second.at("best").at("time_ms"), first.at("best").at("time_ms"));
  EXPECT_EQ(second.at("trials").as_array().size(), 2U);
  EXPECT_EQ(project.launches().size(), launches);
}

void write_nested_headers(const Project& project, const std::string& folder) {
  project.write(folder + "axpy.cu", std::string("#include \"lib/outer.cuh\"\n") + kScriptedSource);
  project.write(folder + "lib/outer.cuh", "#include \"inner.cuh\"\n");
  project.write(folder + "lib/inner.cuh", "#define MICROS 100\n");
  project.write(folder + "axpy.toml", scripted_spec(""));
}

TEST(Caching, OnlyAnEditToAHeaderInUseRecompiles) {
  const Project project;
  write_nested_headers(project, "");
  project.write("lib/unused.cuh", "// one\n");
  EXPECT_EQ(project.json("tune axpy.toml").at("best").at("time_ms"), 0.1);
  project.write("lib/unused.cuh", "// two\n");
  EXPECT_EQ(project.json("tune axpy.toml").at("cached"), true);

  const auto stamp = fs::last_write_time(project.path("lib/inner.cuh"));
  project.write("lib/inner.cuh", "#define MICROS 700\n");
  fs::last_write_time(project.path("lib/inner.cuh"), stamp);
  const Json edited = project.json("tune axpy.toml");
  EXPECT_EQ(edited.at("compiled"), 1);
  EXPECT_EQ(edited.at("best").at("time_ms"), 0.7);
}

TEST(Caching, AMovedCheckoutCompilesNothing) {
  const Project project;
  write_nested_headers(project, "here/");
  EXPECT_EQ(project.json("tune here/axpy.toml").at("cached"), false);
  fs::rename(project.path("here"), project.path("there"));
  EXPECT_EQ(project.json("tune there/axpy.toml").at("cached"), true);
  EXPECT_EQ(project.json("tune there/axpy.toml --force").at("compiled"), 0);
}

TEST(Caching, EachChipAndDriverHasItsOwnWinner) {
  Project project;
  const std::string spec = scripted_spec(""), twins = "name=Twin,sms=4;name=Twin,sms=6;name=Twin,sms=4";
  project.use_stand_in(twins);
  EXPECT_EQ(project.tune(spec).at("sm_count"), 4);
  const Json other = project.tune(spec, "--device 1");
  EXPECT_EQ(other.at("sm_count"), 6);
  EXPECT_EQ(other.at("cached"), false);
  EXPECT_EQ(other.at("compiled"), 0);
  project.use_stand_in("name=Twin,cc=86");
  EXPECT_EQ(project.tune(spec).at("cached"), false);
  project.use_stand_in("name=Twin,cuda=13020");
  EXPECT_EQ(project.tune(spec).at("cached"), false);

  EXPECT_EQ(project.sql("SELECT count(*) FROM winners"), 4);
  project.use_stand_in(twins);
  for (const std::string device : {"0", "1", "2"})
    EXPECT_EQ(project.tune(spec, "--device " + device).at("cached"), true) << device;
}

TEST(Caching, ADamagedBinaryIsRebuilt) {
  const Project project;
  project.write("axpy.toml", scripted_spec(""));
  const auto compiled = [&] { return project.json("compile axpy.toml --arch sm_90").at("compiled"); };
  EXPECT_EQ(compiled(), 1);
  for (const std::string damage :
       {"image = substr(image, 1, length(image) / 2)", "image = zeroblob(length(image))",
        "report = replace(report, 'axpy', 'axpz')"}) {
    project.sql("UPDATE binaries SET " + damage);
    EXPECT_EQ(compiled(), 1) << damage;
    EXPECT_EQ(compiled(), 0) << damage;
  }
}

TEST(Caching, TheFlagOverridesTheVariable) {
  const Project project;
  project.write("axpy.toml", scripted_spec(""));
  project.json("compile axpy.toml --arch sm_90 --cache other.db");
  EXPECT_TRUE(fs::exists(project.path("other.db")));
  EXPECT_FALSE(fs::exists(project.path("cache.db")));
}

}  // namespace
}  // namespace autotune::test
