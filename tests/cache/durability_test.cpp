// What is left of a cache after a kill, or a write that fails.
#include <sqlite3.h>

#include <csignal>
#include <random>
#include <thread>

#include "tests/cache/fixture.hpp"

namespace autotune::cache {
namespace {

/// While it lives, SQLite's writes, syncs, truncations and shared maps numbered `first` to `last` fail.
class FailingDisk {
 public:
  FailingDisk(int first, int last) : first_(first), last_(last) {
    vfs_.zName = "failing";
    vfs_.xOpen = open;
    sqlite3_vfs_register(&vfs_, 1);
  }
  FailingDisk(const FailingDisk&) = delete;
  FailingDisk& operator=(const FailingDisk&) = delete;
  ~FailingDisk() {
    sqlite3_vfs_unregister(&vfs_);
    sqlite3_vfs_register(real_, 1);
  }

  [[nodiscard]] bool failed() const { return calls_ > first_; }

 private:
  struct Vfs : sqlite3_vfs {
    FailingDisk* disk;
  };
  struct Methods : sqlite3_io_methods {
    const sqlite3_io_methods* real;
    FailingDisk* disk;
  };

  static const Methods& of(sqlite3_file* file) { return *static_cast<const Methods*>(file->pMethods); }

  static bool fails(sqlite3_file* file) {
    FailingDisk& disk = *of(file).disk;
    const int call = disk.calls_++;
    return call >= disk.first_ && call <= disk.last_;
  }

  static int open(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* granted) {
    FailingDisk& disk = *static_cast<Vfs*>(vfs)->disk;
    const int status = disk.real_->xOpen(disk.real_, name, file, flags, granted);
    if (status != SQLITE_OK) return status;
    Methods& methods = disk.methods_[file->pMethods] = {*file->pMethods, file->pMethods, &disk};
    methods.xWrite = [](sqlite3_file* to, const void* data, int size, sqlite3_int64 offset) {
      if (!fails(to)) return of(to).real->xWrite(to, data, size, offset);
      of(to).real->xWrite(to, data, size / 2, offset);
      return SQLITE_FULL;
    };
    methods.xSync = [](sqlite3_file* to, int) { return fails(to) ? SQLITE_IOERR_FSYNC : SQLITE_OK; };
    methods.xTruncate = [](sqlite3_file* to, sqlite3_int64 size) {
      return fails(to) ? SQLITE_IOERR_TRUNCATE : of(to).real->xTruncate(to, size);
    };
    if (methods.xShmMap != nullptr)
      methods.xShmMap = [](sqlite3_file* to, int page, int size, int extend, void volatile** memory) {
        return fails(to) ? SQLITE_IOERR_SHMSIZE : of(to).real->xShmMap(to, page, size, extend, memory);
      };
    file->pMethods = &methods;
    return status;
  }

  sqlite3_vfs* real_ = sqlite3_vfs_find(nullptr);
  Vfs vfs_{*real_, this};
  std::map<const sqlite3_io_methods*, Methods> methods_;
  int calls_ = 0;
  int first_;
  int last_;
};

class Durability : public CacheFolder {
 protected:
  void expect_sound() {
    Database database(file_);
    Query row = database.query("PRAGMA integrity_check");
    ASSERT_TRUE(row.next());
    EXPECT_EQ(row.text(), "ok");
  }

  /// Starts from a file that holds `start`. False if the run made fewer than `first` calls.
  bool run_with_faults(const std::string& start, int first, int last) {
    SCOPED_TRACE(fmt::format("{} bytes at the start, calls {} to {} fail", start.size(), first, last));
    folder_.write("cache.db", start);
    warnings_.clear();
    std::vector<std::string> acknowledged;
    if (!start.empty()) acknowledged.emplace_back("old");
    bool failed = false;
    {
      const FailingDisk disk(first, last);
      {
        Store store = open();
        for (const char* recipe : {"one", "two"}) {
          put(store, recipe);
          if (warnings_.empty()) acknowledged.emplace_back(recipe);
          EXPECT_TRUE(finds(store, recipe));
        }
        EXPECT_EQ(finds(store, "old"), !start.empty());
      }
      failed = disk.failed();
    }
    EXPECT_LE(warnings_.size(), 1U);
    warned_ += static_cast<int>(warnings_.size());
    warnings_.clear();
    const FailingDisk without_syncs(INT_MAX, INT_MAX);
    Store store = open();
    put(store, "after");
    for (const std::string& recipe : acknowledged) EXPECT_TRUE(finds(store, recipe)) << recipe;
    EXPECT_EQ(warnings_, std::vector<std::string>());
    expect_sound();
    return failed;
  }

  int warned_ = 0;
};

TEST_F(Durability, AFaultAtAnyWriteLeavesAUsableCache) {
  for (const std::string& start : {std::string(), bytes(make(file_, "old"))})
    for (const bool lasting : {false, true}) {
      warned_ = 0;
      for (int call = 0; run_with_faults(start, call, lasting ? INT_MAX : call); ++call)
        ASSERT_FALSE(HasFailure());
      EXPECT_GT(warned_, 10);
    }
}

TEST_F(Durability, TwoHundredKillsLoseNothingAcknowledged) {
  const MemoryFile receipts;
  std::minstd_rand random(testing::UnitTest::GetInstance()->random_seed());
  for (int round = 0; round < 200; ++round) {
    const auto earlier = fs::file_size(receipts.path());
    const pid_t writer = spawn([&] {
      for (int write = 0;;) {
        Store store({.cache = file_}, [](const std::string&) { _exit(1); });
        for (int batch = 0; batch < 10; ++batch) {
          const std::string recipe = fmt::format("{}.{}", round, write++);
          put(store, recipe);
          receipts.append(recipe + "\n");
        }
      }
    });
    // Half the kills are timed from a first receipt, so that even a slow machine has writes to interrupt.
    for (int polls = 0; round % 2 == 1 && polls < 10'000 && fs::file_size(receipts.path()) == earlier;
         ++polls)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
    kill(writer, SIGKILL);
    ASSERT_TRUE(WIFSIGNALED(reap(writer))) << "it warned in round " << round;
  }
  expect_sound();
  Store store = open();
  std::ifstream lines(receipts.path());
  int count = 0;
  for (std::string recipe; std::getline(lines, recipe) && !lines.eof(); ++count)
    ASSERT_TRUE(finds(store, recipe)) << recipe;
  EXPECT_GE(count, 100);
}

}  // namespace
}  // namespace autotune::cache
