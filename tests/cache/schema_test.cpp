
#include "cache/schema.hpp"
#include "cache/store.hpp"
#include "tests/base/checks.hpp"

namespace autotune::cache {
namespace {

std::vector<const char*> with_script(const char* script) {
  std::vector<const char*> scripts(migrations().begin(), migrations().end());
  scripts.push_back(script);
  return scripts;
}

class Schema : public testing::Test {
 protected:
  void SetUp() override {
    Store({.cache = file_}, nullptr).binaries().put({"r", "t", "c"}, {"report", "image"});
  }

  void expect_untouched(const fs::path& file, std::string_view cause) {
    const std::string before = read_file(file, 1 << 20);
    std::vector<std::string> warnings;
    {
      Store store({.cache = file}, [&](const std::string& warning) { warnings.push_back(warning); });
      EXPECT_FALSE(store.binaries().get({"r", "t", "c"}));
      store.binaries().put({"new", "t", "c"}, {"report", "image"});
      EXPECT_TRUE(store.binaries().get({"new", "t", "c"})) << "it should go on in memory";
    }
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_HAS(warnings[0], file.string());
    EXPECT_HAS(warnings[0], cause);
    EXPECT_TRUE(read_file(file, 1 << 20) == before);
  }

  Scratch folder_;
  fs::path file_ = folder_ / "cache.db";
};

TEST_F(Schema, AMigrationRunsOnceAndKeepsTheRows) {
  const auto scripts = with_script("ALTER TABLE binaries ADD COLUMN hits INTEGER DEFAULT 7");
  Database database(file_);
  migrate(database, scripts);
  migrate(database, scripts);
  EXPECT_EQ(format_of(database, scripts.size()), scripts.size());
  EXPECT_EQ(database.integer("SELECT hits FROM binaries WHERE recipe = 'r'"), 7);
}

TEST_F(Schema, AFailedMigrationChangesNothing) {
  Database database(file_);
  EXPECT_THROW(migrate(database, with_script("DELETE FROM binaries; not SQL")), DatabaseError);
  EXPECT_EQ(format_of(database, 99), migrations().size());
  EXPECT_EQ(database.integer("SELECT count(*) FROM binaries"), 1);
}

TEST_F(Schema, ANewerFormatIsLeftUntouched) {
  {
    Database database(file_);
    migrate(database, with_script("CREATE TABLE later (x)"));
  }
  expect_untouched(file_, "from a newer autotune");
}

TEST_F(Schema, AnotherProgramsDatabaseIsLeftUntouched) {
  Database(folder_.write("other.db", "")).run_script("CREATE TABLE notes (x)");
  expect_untouched(folder_ / "other.db", "another program's database");
}

TEST_F(Schema, AFileThatIsNoDatabaseIsLeftUntouched) {
  expect_untouched(folder_.write("notes.txt", std::string(300, 'x')), "not a database");
}

}  // namespace
}  // namespace autotune::cache
