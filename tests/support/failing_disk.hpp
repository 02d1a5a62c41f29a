#pragma once

#include <sqlite3.h>

#include <atomic>
#include <cstring>
#include <mutex>

namespace autotune::test {

/// While it lives, the writes, syncs, truncations and deletions numbered `first` to `last` fail in the VFS on
/// which a cache's own is built. A write that fails gives `error`, and leaves half of its bytes. Syncs never
/// wait.
/// It holds every "cache.db" with its journal, and no temporary file.
class FailingDisk {
 public:
  FailingDisk(int first, int last, int error = SQLITE_FULL) : first_(first), last_(last), error_(error) {
    vfs_.xOpen = open;
    vfs_.xDelete = [](sqlite3_vfs* vfs, const char* name, int /*sync*/) {
      FailingDisk& disk = *static_cast<Vfs*>(vfs)->disk;
      return holds(name) && disk.fails() ? SQLITE_IOERR_DELETE : disk.real_->xDelete(disk.real_, name, 0);
    };
    sqlite3_vfs_register(&vfs_, 0);  // It is found before the real one, whose name it has.
  }
  FailingDisk(const FailingDisk&) = delete;
  FailingDisk& operator=(const FailingDisk&) = delete;
  ~FailingDisk() { sqlite3_vfs_unregister(&vfs_); }

  [[nodiscard]] int calls() const { return calls_; }
  [[nodiscard]] bool failed() const { return calls_ > first_; }

 private:
  struct Vfs : sqlite3_vfs {
    FailingDisk* disk;
  };
  struct Hooked {
    const sqlite3_io_methods* real;
    FailingDisk* disk;
  };

  /// The cache's VFS copies a file's methods, so they cannot carry this.
  static Hooked& hooked() {
    static Hooked current{};
    return current;
  }

  static bool holds(const char* name) { return name != nullptr && std::strstr(name, "/cache.db") != nullptr; }

  bool fails() {
    const int call = calls_++;
    return call >= first_ && call <= last_;
  }

  static int open(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* granted) {
    FailingDisk& disk = *static_cast<Vfs*>(vfs)->disk;
    const int status = disk.real_->xOpen(disk.real_, name, file, flags, granted);
    if (status != SQLITE_OK || !holds(name)) return status;
    std::call_once(disk.first_open_, [&] { disk.hook(file->pMethods); });
    file->pMethods = &disk.methods_;
    return status;
  }

  void hook(const sqlite3_io_methods* real) {
    hooked() = {real, this};
    methods_ = *real;
    methods_.xWrite = [](sqlite3_file* to, const void* data, int size, sqlite3_int64 offset) {
      if (!hooked().disk->fails()) return hooked().real->xWrite(to, data, size, offset);
      hooked().real->xWrite(to, data, size / 2, offset);
      return hooked().disk->error_;
    };
    methods_.xSync = [](sqlite3_file*, int) {
      return hooked().disk->fails() ? SQLITE_IOERR_FSYNC : SQLITE_OK;
    };
    methods_.xTruncate = [](sqlite3_file* to, sqlite3_int64 size) {
      return hooked().disk->fails() ? SQLITE_IOERR_TRUNCATE : hooked().real->xTruncate(to, size);
    };
  }

  sqlite3_vfs* real_ = sqlite3_vfs_find("unix-none");
  Vfs vfs_{*real_, this};
  sqlite3_io_methods methods_{};
  std::once_flag first_open_;
  std::atomic<int> calls_ = 0;
  int first_;
  int last_;
  int error_;
};

}  // namespace autotune::test
