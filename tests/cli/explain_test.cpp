#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

/// The first difference of the nearest miss, as "field: stored -> wanted".
std::string first_difference(const Json& explained) {
  const Json& difference = explained.at("near_misses").at(0).at("differences").at(0);
  const auto text = [&](const char* key) { return std::string(difference.at(key).as_string()); };
  return text("field") + ": " + text("stored") + " -> " + text("wanted");
}

TEST(Explain, AnEmptyCacheGivesTheDefaultAndStaysEmpty) {
  const Project project;
  project.write("axpy.toml", scripted_spec("BLOCK = [2048, 64]"));
  EXPECT_TRUE(mentions(project.run("explain axpy.toml").out,
                       {"BLOCK=64", "spec_default", "passed over", "BLOCK=2048", "first launch compiles"}));
  EXPECT_FALSE(fs::exists(project.path("cache.db")));
  project.write("axpy.toml", scripted_spec("BLOCK = [2048]"));
  EXPECT_TRUE(ends_with(project.run("explain axpy.toml"), 1, {"no configuration"}));
}

TEST(Explain, ADefaultThatCrashedInAnUnfinishedRunGivesWayToTheReferenceKernel) {
  const Project project;
  project.tune(scripted_spec("FAULT = [1, 0]", "[verify]\nreference = 'axpy_reference'"));
  project.sql("DELETE FROM winners");
  EXPECT_EQ(project.json("explain axpy.toml").at("origin"), "reference");
  project.sql("DELETE FROM measurements");
  EXPECT_EQ(project.json("explain axpy.toml").at("origin"), "reference");
  project.sql("DELETE FROM checks");
  EXPECT_EQ(project.json("explain axpy.toml").at("origin"), "spec_default");
}

TEST(Explain, NamesTheFieldThatDiffers) {
  Project project;
  project.use_stand_in("name=A");
  project.tune(scripted_spec("MICROS = [200, 100]", "[constants]\nONLY_AT = 0\n"));
  const Json exact = project.json("explain axpy.toml --problem n=1024");
  EXPECT_EQ(exact.at("origin"), "exact");
  EXPECT_EQ(exact.at("time_ms"), project.json("explain axpy.toml").at("time_ms"));
  EXPECT_EQ(exact.at("tuned_at").at("problem").at("n"), 1000);
  EXPECT_TRUE(exact.at("near_misses").as_array().empty());

  const Json larger = project.json("explain axpy.toml --problem n=5000");
  EXPECT_EQ(larger.at("origin"), "other_size");
  EXPECT_TRUE(larger.at("time_ms").is_null());
  EXPECT_EQ(first_difference(larger), R"(problem: {"n":1000} -> {"n":5000})");
  EXPECT_EQ(first_difference(project.json("explain axpy.toml --set ONLY_AT=3")), "constant ONLY_AT: 0 -> 3");

  project.use_stand_in("name=A,cc=86");
  const Json other = project.json("explain axpy.toml");
  EXPECT_EQ(first_difference(other), "compute capability: 90 -> 86");
  EXPECT_TRUE(mentions(other.at("near_misses").at(1), {"binary", "target", "sm_90", "sm_86"}));

  project.use_stand_in("name=A");
  project.write("axpy.cu", project.read("axpy.cu") + "int edited;\n");
  const Json edited = project.json("explain axpy.toml");
  EXPECT_EQ(edited.at("origin"), "spec_default");
  EXPECT_EQ(first_difference(edited), "file axpy.cu:  -> int edited;");
}

}  // namespace
}  // namespace autotune::test
