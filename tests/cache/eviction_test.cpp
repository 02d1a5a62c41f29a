#include "cache/binaries.hpp"

#include "base/text.hpp"
#include "tests/cache/fixture.hpp"

namespace autotune::cache {
namespace {

using Eviction = CacheFolder;

TEST_F(Eviction, KeepsTheRecentlyUsedTheFavouredAndAllWinners) {
  const BinaryRecord record{std::string(1000, 'r'), ""};
  const Environment environment{.cache = file_, .cache_limit = 4500};
  {
    Store store = open(environment);
    store.winners().put({});
    for (const char* recipe : {"winner", "used", "loser 1", "loser 2", "loser 2"})
      store.binaries().put(key(recipe), record);
    store.binaries().favour("winner");
  }
  Database database(file_);
  EXPECT_EQ(binary_bytes(database),
            database.integer("SELECT sum(length(report) + length(image)) FROM binaries"));
  database.run("UPDATE binaries SET last_used = last_used - 7200");
  EXPECT_TRUE(open(environment).binaries().get(key("used")));
  for (const char* recipe : {"new 1", "new 2"}) open(environment).binaries().put(key(recipe), record);

  Store store = open();
  for (const char* recipe : {"winner", "used", "new 1", "new 2"})
    EXPECT_TRUE(store.binaries().get(key(recipe))) << recipe;
  EXPECT_EQ(evict(database, 0), 4);
  EXPECT_EQ(binary_bytes(database), 0);
  EXPECT_EQ(store.winners().at({}).size(), 1U);
}

TEST_F(Eviction, ARecentUseCostsNoWrite) {
  const std::string before = bytes(make(file_, "old"));
  EXPECT_TRUE(finds(open(), "old"));
  EXPECT_TRUE(bytes(file_) == before);
}

TEST_F(Eviction, ALimitIsASize) {
  EXPECT_EQ(parse_size("4096", "limit"), 4096);
  EXPECT_EQ(parse_size("500M", "limit"), 500 << 20);
  EXPECT_EQ(parse_size("1.5 GiB", "limit"), 3 << 29);
  for (const char* bad : {"", "-1", "G", "1X", "1.2.3", "1ib", "nan", "9999999999T"})
    EXPECT_REFUSED(parse_size(bad, "limit"), "limit: expected a size");
}

}  // namespace
}  // namespace autotune::cache
