// Caches that are read-only, locked, damaged or shared.
#include "base/once.hpp"
#include "tests/cache/fixture.hpp"

namespace autotune::cache {
namespace {

using Faults = CacheFolder;

TEST_F(Faults, AReadOnlyCacheGivesHitsAndWarnsOnlyOfAWrite) {
  const std::array files{make(folder_ / "export.db", "old"), make(folder_ / "a ?%#.db", "old", "WAL")};
  in_read_only_folder([&] {
    for (const fs::path& file : files) {
      warnings_.clear();
      Store store = open({.cache = file});
      EXPECT_TRUE(finds(store, "old"));
      store.requests().put_quietly({"kernel"}, {RequestRecord{"kernel"}});
      EXPECT_EQ(warnings_.size(), 0U);
      for (const char* recipe : {"new", "newer"}) put(store, recipe);
      for (const char* recipe : {"old", "new", "newer"}) EXPECT_TRUE(finds(store, recipe));
      ASSERT_EQ(warnings_.size(), 1U);
      EXPECT_HAS(warnings_[0], file.string() + ": it or its folder is read-only");
    }
  });
}

TEST_F(Faults, ResultsThatAreHandedBackAndForthTakeMemoryOnceAndAreWrittenInTheEnd) {
  Database other(make(file_, "old"));
  other.run("BEGIN IMMEDIATE");
  Store session = open({.cache = file_}, Seconds(0));
  const auto before = sqlite3_memory_used();
  for (int i = 0; i < 40; ++i) {
    Store run = open({.cache = file_}, Seconds(0));
    run.take_missed_writes(session);
    run.winners().put({.key = {.kernel = "k", .problem = std::to_string(i)}});
    session.take_missed_writes(run);
  }
  EXPECT_LT(sqlite3_memory_used() - before, 2 << 20);  // Each copy takes over 100 KB.
  other.run("COMMIT");
  session.require_written();
  EXPECT_EQ(open().winners().of_kernel("k").size(), 40U);
}

TEST_F(Faults, AReadOnlyHomeWarnsOnce) {
  in_read_only_folder([&] {
    Store store = open({.cache = folder_ / ".cache/autotune/cache.db"});
    EXPECT_TRUE(store.binaries().claim(key("new")).try_take());
    for (const char* recipe : {"new", "newer"}) put(store, recipe);
    EXPECT_TRUE(finds(store, "new"));
    EXPECT_EQ(warnings_.size(), 1U);
  });
}

TEST_F(Faults, NewFoldersAndSideFilesArePrivate) {
  Store store = open({.cache = folder_ / "a/b/cache.db"});
  store.binaries().claim(key("one")).take();
  put(store, "one");
  int entries = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder_.path())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
    ++entries;
  }
  EXPECT_EQ(entries, 4);
}

TEST_F(Faults, ALockedFileIsReadAndCatchesUpLater) {
  Database other(make(file_, "old"));
  {
    Store store = open({.cache = file_}, Seconds(0.05));
    other.transaction([&] {
      for (const char* recipe : {"new", "newer"}) put(store, recipe);
      for (const char* recipe : {"old", "new", "newer"}) EXPECT_TRUE(finds(store, recipe));
      EXPECT_FALSE(finds(open(), "new"));
    });
    for (int writes = 0; writes < 10'000 && !finds(open(), "new"); ++writes) put(store, "later");
    EXPECT_TRUE(finds(open(), "new"));
    other.transaction([&] { put(store, "last"); });
  }
  EXPECT_TRUE(finds(open(), "last"));
  ASSERT_EQ(warnings_.size(), 1U);
  EXPECT_HAS(warnings_[0], "locked");
}

TEST_F(Faults, AFileThatIsNoCacheIsLeftUntouched) {
  for (const std::string& text : {std::string(8192, 'x'), std::string("x")}) {
    folder_.write("cache.db", text);
    warnings_.clear();
    const Environment environment{.cache = file_, .warn_once = std::make_shared<WarnOnce>()};
    for (int stores = 0; stores < 2; ++stores) {
      Store store = open(environment);
      EXPECT_TRUE(store.binaries().claim(key("new")).try_take());
      put(store, "new");
      EXPECT_TRUE(finds(store, "new"));
    }
    ASSERT_EQ(warnings_.size(), 1U);
    EXPECT_HAS(warnings_[0], file_.string());
    EXPECT_TRUE(bytes(file_) == text);
    EXPECT_EQ(files(), 1);
  }
}

TEST_F(Faults, AnotherProgramsLogIsNotAppliedToItsFile) {
  test::OtherSqlite(file_).keep_log().run("PRAGMA journal_mode = WAL; CREATE TABLE notes (x)");
  const std::string before = bytes(file_) + bytes(folder_ / "cache.db-wal");
  open().winners().put({});
  EXPECT_TRUE(bytes(file_) + bytes(folder_ / "cache.db-wal") == before);
  EXPECT_EQ(warnings_.size(), 1U);
}

TEST_F(Faults, AFileThatANewerReleaseTakesOverGetsNoMoreWrites) {
  Store store = open();
  put(store, "old");
  Database(file_).run_script("PRAGMA user_version = 99");
  put(store, "new");
  EXPECT_EQ(Database(file_).integer("SELECT count(*) FROM binaries"), 1);
  EXPECT_HAS(warnings_.at(0), "newer autotune");
}

TEST_F(Faults, NotingAUseCreatesNothingAndGivesUpAtALock) {
  open().requests().put_quietly({"kernel"}, {RequestRecord{"kernel"}});
  EXPECT_EQ(files(), 0);
  Database other(make(file_, "old"));
  Store store = open();
  EXPECT_TRUE(finds(store, "old"));
  other.transaction([&] { store.requests().put_quietly({"kernel"}, {RequestRecord{"kernel"}}); });
  store.requests().put_quietly({"kernel"}, {RequestRecord{"kernel"}});
  EXPECT_EQ(other.integer("SELECT count FROM requests"), 1);
  EXPECT_EQ(warnings_.size(), 0U);
}

using SharedCaches = CacheFolder;

TEST_F(SharedCaches, AreReadInOrderAndNeverChanged) {
  const fs::path first = make(folder_ / "first.db", "both", "WAL"), second = make(folder_ / "second.db", "2");
  open({.cache = second}).binaries().put(key("both"), {"", "hidden"});
  const std::string before = bytes(first) + bytes(second);
  {
    Store store = open({.cache = file_, .shared_caches = {first, second}});
    put(store, "own");
    for (const char* recipe : {"own", "both", "2"}) EXPECT_TRUE(finds(store, recipe));
    EXPECT_EQ(store.binaries().keys("both").size(), 1U);
  }
  EXPECT_TRUE(bytes(first) + bytes(second) == before);
  EXPECT_EQ(files(), 3);
  EXPECT_EQ(warnings_.size(), 0U);
}

TEST_F(SharedCaches, GiveTheWinnersThatTheOwnFileLacks) {
  const fs::path shared = folder_ / "shared.db";
  for (const char* space : {"a", "b", "c"})
    open({.cache = shared}).winners().put({.config = "shared", .space = space});
  open({.cache = shared}).trials().put({}, {});
  open().winners().put({.config = "own", .space = "a"});
  const auto winners_of = [](Store&& store) {
    std::string text;
    for (const WinnerRecord& winner : store.winners().at({}))
      text += winner.space + "=" + winner.config + " ";
    return text;
  };
  const Environment layered{.cache = file_, .shared_caches = {shared}};
  EXPECT_EQ(winners_of(open(layered)), "a=own b=shared c=shared ");
  EXPECT_TRUE(open(layered).winners().copy_from_shared({}));
  EXPECT_EQ(winners_of(open()), "a=own b=shared c=shared ");
  EXPECT_EQ(open().trials().at({}).size(), 1U);
  EXPECT_FALSE(open(layered).winners().copy_from_shared({}));
}

TEST_F(SharedCaches, ShowWhatTheirOwnerAdds) {
  Store store = open({.shared_caches = {make(file_, "old")}});
  EXPECT_FALSE(finds(store, "new"));
  Store owner = open();
  put(owner, "new");
  EXPECT_TRUE(finds(store, "new"));
}

TEST_F(SharedCaches, EachBadOneWarnsOnceAndIsPassedOver) {
  Database(make(folder_ / "newer.db", "old")).run_script("PRAGMA user_version = 99");
  Store store = open({.shared_caches = {folder_ / "missing.db", folder_.write("text.db", "some text"),
                                        folder_ / "newer.db", folder_.path(), make(file_, "old")}});
  for (int reads = 0; reads < 2; ++reads) EXPECT_TRUE(finds(store, "old"));
  ASSERT_EQ(warnings_.size(), 4U);
  EXPECT_HAS(warnings_[0], "missing.db: No such file");
  EXPECT_HAS(warnings_[1], "text.db: file is not a database");
  EXPECT_HAS(warnings_[2], "newer.db: it has format 99");
  EXPECT_HAS(warnings_[3], "not a regular file");
}

TEST_F(SharedCaches, TheWarningMayThrow) {
  Store store({.shared_caches = {file_}}, [](const std::string& text) { fail_input("{}", text); });
  EXPECT_REFUSED(store.requests().all(), file_.string());
  make(file_, "old");
  EXPECT_TRUE(finds(store, "old"));
}

}  // namespace
}  // namespace autotune::cache
