// What else may have a cache's file open: its host, another SQLite, an older release or a forked child.
#include <sys/resource.h>

#include <csignal>

#include "cache/archive/archive.hpp"
#include "tests/cache/fixture.hpp"

namespace autotune::cache {
namespace {

using test::OtherSqlite;

class Neighbours : public CacheFolder {
 protected:
  /// Whether another process is kept from writing.
  bool is_locked() {
    return reap(spawn([&] {
             Database other(file_);
             other.wait_for_locks({});
             EXPECT_THROW(other.run("BEGIN IMMEDIATE"), DatabaseError);
           })) == 0;
  }
};

TEST_F(Neighbours, ALockOutlastsABackupAndASecondSqliteInItsProcess) {
  Database writer(make(file_, "old"));
  writer.transaction([&] {
    bytes(file_);
    OtherSqlite(file_).run("SELECT count(*) FROM winners");
    EXPECT_TRUE(finds(open(), "old"));
    EXPECT_TRUE(is_locked());
    EXPECT_FALSE(OtherSqlite(file_).run("PRAGMA busy_timeout = 0").try_run("BEGIN IMMEDIATE"));
  });
}

TEST_F(Neighbours, ACacheHasNoWriteAheadLog) {
  Store store = open();
  put(store, "new");
  EXPECT_EQ(files(), 1);
  EXPECT_EQ(bytes(file_).substr(18, 2), "\1\1");
}

TEST_F(Neighbours, WhatAKilledProcessLeftInALogIsKept) {
  OtherSqlite(make(file_, "old", "WAL")).keep_log().run("INSERT INTO kernels VALUES ('k', 'logged', '')");
  ASSERT_GT(fs::file_size(folder_ / "cache.db-wal"), 0U);
  EXPECT_TRUE(open({.shared_caches = {file_}}).kernels().get("k"));
  EXPECT_TRUE(open().kernels().get("k"));
  EXPECT_EQ(files(), 1);
  EXPECT_TRUE(open().kernels().get("k"));
  EXPECT_EQ(warnings_.size(), 0U);
}

TEST_F(Neighbours, AFileThatAnotherHasOpenWithALogIsReadAndWrittenLater) {
  make(file_, "old", "WAL");
  std::array<int, 2> ready{};
  ASSERT_EQ(pipe(ready.data()), 0);
  const pid_t other = spawn([&] {
    OtherSqlite connection(file_);
    connection.run("INSERT INTO kernels VALUES ('k', 'logged', '')");
    EXPECT_EQ(write(ready[1], "", 1), 1);
    sleep(30);
  });
  char byte = 0;
  ASSERT_EQ(read(ready[0], &byte, 1), 1);
  Store store = open({.cache = file_}, Seconds(0.2));
  EXPECT_TRUE(store.kernels().get("k"));
  put(store, "new");
  EXPECT_HAS(warnings_.at(0), "write-ahead");
  kill(other, SIGKILL);
  reap(other);
  store.require_written();
  EXPECT_TRUE(finds(open(), "new") && open().kernels().get("k"));
}

TEST_F(Neighbours, AWriterThatHasStoppedHalfWayKeepsNoReaderOut) {
  Database writer(make(file_, "old"));
  writer.run_script(
      "PRAGMA cache_size = 1; BEGIN EXCLUSIVE; DELETE FROM binaries;"
      "INSERT INTO kernels VALUES ('k', 'unfinished', zeroblob(1000000))");
  Store store = open();
  EXPECT_TRUE(finds(store, "old"));
  EXPECT_FALSE(store.kernels().get("k"));
  EXPECT_EQ(list_cache(file_).binaries, 1);
  writer.run("COMMIT");
  EXPECT_TRUE(store.kernels().get("k"));
  EXPECT_EQ(warnings_.size(), 0U);
}

TEST_F(Neighbours, ACopyThatUndidACommitEndsWithThatCommit) {
  Database writer(make(file_, "old"));
  writer.run_script("PRAGMA cache_size = 1; BEGIN; INSERT INTO kernels VALUES ('k', '', zeroblob(1000000))");
  ReadOnlyCache reader(file_);
  EXPECT_TRUE(reader.read(Seconds(1), [](Database&) { return true; }));
  ASSERT_TRUE(reader.has_current_copy());
  fs::remove(folder_ / "cache.db-journal");  // The last step of a commit, which leaves the file itself alone.
  EXPECT_FALSE(reader.has_current_copy());
}

TEST_F(Neighbours, AStoreFollowsItsFileWhenThatIsReplacedOrRemoved) {
  Store store = open(), reader = open({.shared_caches = {make(file_, "old")}});
  put(store, "one");
  EXPECT_TRUE(finds(reader, "one"));
  fs::rename(make(folder_ / "other.db", "other"), file_);
  EXPECT_TRUE(finds(store, "other") && finds(reader, "other"));
  fs::remove(file_);
  put(store, "two");
  EXPECT_TRUE(finds(open(), "two"));
  EXPECT_EQ(warnings_.size(), 0U);
}

TEST_F(Neighbours, AForkedChildKeepsNoLockOrClaimOfItsDeadParent) {
  make(file_, "old");
  std::array<int, 2> life{}, born{};
  ASSERT_EQ(pipe(life.data()) + pipe(born.data()), 0);
  char byte = 0;
  reap(spawn([&] {
    Store store = open();
    Claim claim = store.binaries().claim(key("new"));
    claim.take();
    Database writer(file_);
    writer.run("BEGIN IMMEDIATE");
    if (fork() == 0) _exit(close(life[1]) + write(born[1], "", 1) + read(life[0], &byte, 1) == 1 ? 0 : 1);
    raise(SIGKILL);
  }));
  ASSERT_EQ(read(born[0], &byte, 1), 1);
  Store store = open({.cache = file_}, Seconds(1));
  EXPECT_TRUE(store.binaries().claim(key("new")).try_take());
  put(store, "new");
  EXPECT_EQ(warnings_.size(), 0U);
  close(life[1]);
}

TEST_F(Neighbours, ALimitOnTheSizeOfFilesKillsNobodyAndLosesNothing) {
  const auto size = fs::file_size(make(file_, "old"));
  for (const rlim_t limit : {size / 2, size})
    EXPECT_EQ(reap(spawn([&] {
                const rlimit small{limit, limit};
                setrlimit(RLIMIT_FSIZE, &small);
                Store store = open();
                store.kernels().put({"k", "large", std::string(100'000, 'x')});
                EXPECT_TRUE(store.kernels().get("k") && finds(store, "old"));
                EXPECT_EQ(warnings_.size(), 1U);
              })),
              0);
  EXPECT_TRUE(verify_cache(file_).ok() && finds(open(), "old"));
}

TEST_F(Neighbours, ABatchIsSeenByItsStoreAtOnceAndByOthersWhenItEnds) {
  Store store = open();
  const auto commits = [&] { return Database(file_).header_field(24, 4); };
  put(store, "first");
  const std::int64_t before = commits();
  {
    const Batch batch(store);
    for (int i = 0; i < 200; ++i) put(store, std::to_string(i));
    EXPECT_TRUE(finds(store, "199"));
    store.kernels().put({"k"});
    EXPECT_TRUE(store.kernels().get("k"));
    put(store, "last");
  }
  EXPECT_TRUE(finds(open(), "last"));
  EXPECT_LT(commits() - before, 100);
}

}  // namespace
}  // namespace autotune::cache
