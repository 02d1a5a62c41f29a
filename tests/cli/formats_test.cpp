// Caches as each format's release wrote them. They never change, and every later release must use them whole.
#include <fmt/format.h>

#include "tests/support/project.hpp"

namespace autotune::test {
namespace {

template <int kFormat>
class Format : public testing::Test {
 protected:
  void SetUp() override {
    fs::copy(fs::path(AUTOTUNE_FIXTURES) / fmt::format("format-{}", kFormat), project_.path(""),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }

  void expect_whole(const std::string& file, const char* winners = R"("winners":2)") {
    EXPECT_EQ(project_.json("cache verify " + file).at("ok"), true);
    const Outcome listed = project_.run("cache list --json --cache " + file);
    EXPECT_TRUE(
        mentions(listed.out, {"Old GPU", R"("problem":{"n":5000},"uses":3)", winners, R"("binaries":6)"}));
    // It can still be tuned from, and it answers a launch with no compiler.
    EXPECT_EQ(project_.json("warm --dry-run --cache new.db --from " + file).at("uses"), 3);
    project_.variables["AUTOTUNE_NVRTC"] = project_.path("absent.so");
    const Json explained = project_.json("explain axpy.toml --cache " + file);
    EXPECT_EQ(explained.at("origin"), "exact");
    EXPECT_EQ(explained.at("config").at("MICROS"), 100);
    EXPECT_EQ(explained.at("binary_cached"), true);
    EXPECT_EQ(project_.json("tune axpy.toml --cache " + file).at("trials").as_array().size(), 2U);
  }

  [[nodiscard]] Json chosen_at(int n, const std::string& flags) const {
    return project_.json(fmt::format("explain axpy.toml --problem n={} {}", n, flags))
        .at("config")
        .at("MICROS");
  }

  void expect_capture_to_be_tuned(const std::string& file) {
    const Json result = project_.json("tune " + file);
    EXPECT_EQ(result.at("problem").at("n"), 777);
    EXPECT_EQ(result.at("checked"), true);
    EXPECT_EQ(chosen_at(777, ""), 100);
  }

  Project project_;
};

using Format1 = Format<1>;
using Format2 = Format<2>;

TEST_F(Format1, OpensWhole) { expect_whole("format-1.db"); }

TEST_F(Format1, ImportsWhole) {
  project_.json("cache import format-1.db");
  expect_whole("cache.db");
}

TEST_F(Format1, AWinnerServesItsOwnSizesUntilVerifyOrWarmWidensThem) {
  for (const std::string command : {"verify axpy.toml", "warm axpy.toml", "warm"}) {
    SetUp();
    EXPECT_EQ(chosen_at(1000, "--cache format-1.db"), 100);
    EXPECT_EQ(chosen_at(999, "--cache format-1.db"), 200);
    EXPECT_TRUE(ends_with(project_.run(command + " --cache format-1.db"), 0, {}));
    EXPECT_EQ(chosen_at(999, "--cache format-1.db"), 100) << command;
    EXPECT_TRUE(mentions(project_.run("cache list --cache format-1.db").out, {"Old GPU"}));
  }
}

TEST_F(Format1, ASharedExportWithoutSourcesAnswersAndStaysAsItIs) {
  const std::string before = project_.read("no-sources.db"), flags = "--shared-cache no-sources.db";
  const Json explained = project_.json("explain axpy.toml " + flags);
  EXPECT_EQ(explained.at("origin"), "exact");
  EXPECT_EQ(explained.at("binary_cached"), true);
  project_.json("verify axpy.toml " + flags);
  EXPECT_EQ(chosen_at(999, flags), 100);
  EXPECT_EQ(project_.read("no-sources.db"), before);
}

TEST_F(Format1, CommandsThatStoreNothingLeaveTheFileToItsRelease) {
  const std::string before = project_.read("format-1.db");
  for (const std::string& command : std::vector<std::string>{
           "explain axpy.toml", "warm --dry-run", "warm axpy.toml --dry-run --arch sm_90", "doctor",
           "cache list", "report --output " + project_.path("r.html").string()}) {
    EXPECT_TRUE(ends_with(project_.run(command + " --cache format-1.db"), 0, {})) << command;
    ASSERT_TRUE(project_.read("format-1.db") == before) << command;
  }
}

TEST_F(Format1, AWinnerThatWasUsedOutlivesAComment) {
  EXPECT_EQ(project_.json("tune axpy.toml --cache format-1.db").at("cached"), true);
  project_.write("axpy.cu", "// Edited.\n" + project_.read("axpy.cu"));
  EXPECT_EQ(chosen_at(1000, "--cache format-1.db"), 100);
}

TEST_F(Format1, ACaptureIsTuned) { expect_capture_to_be_tuned("format-1.capture"); }

TEST_F(Format2, OpensWhole) { expect_whole("format-2.db", R"("winners":3)"); }

TEST_F(Format2, ImportsWhole) {
  project_.json("cache import format-2.db");
  expect_whole("cache.db", R"("winners":3)");
}

TEST_F(Format2, ChecksAndObjectivesStillCount) {
  for (const std::string flags : {"--cache format-2.db", "--shared-cache no-sources.db"}) {
    EXPECT_EQ(chosen_at(999, flags), 100) << flags;
    EXPECT_EQ(project_.json("explain axpy.toml --objective graph " + flags).at("origin"), "exact") << flags;
  }
  EXPECT_EQ(project_.json("warm --dry-run --from format-2.db").at("meter"), "warm");
}

TEST_F(Format2, ACaptureIsTuned) { expect_capture_to_be_tuned("format-2.capture"); }

}  // namespace
}  // namespace autotune::test
