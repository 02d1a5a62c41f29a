#include "cache/vfs.hpp"

#include <sqlite3.h>

#include <optional>
#include <thread>

#include "base/blocked_signal.hpp"
#include "cache/file_lock.hpp"

namespace autotune::cache {
namespace {

/// It is looked up at each use, so that a test can put a failing disk in its place.
constexpr const char* kBase = "unix-none";

/// The methods of one open file. Those that are not replaced are the base's.
struct Methods : sqlite3_io_methods {
  const sqlite3_io_methods* base = nullptr;
  std::optional<FileLock> lock;  ///< Only a database has one.
};

Methods& methods_of(sqlite3_file* file) {
  return *static_cast<Methods*>(const_cast<sqlite3_io_methods*>(file->pMethods));
}

void replace_methods(Methods& methods) {
  methods.xClose = [](sqlite3_file* file) {
    const std::unique_ptr<Methods> own(&methods_of(file));
    if (own->lock) own->lock->prepare_to_close();
    file->pMethods = own->base;
    return own->base->xClose(file);
  };
  methods.xWrite = [](sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
    const BlockedSignal file_too_large(SIGXFSZ);
    return methods_of(file).base->xWrite(file, data, size, offset);
  };
  if (!methods.lock) return;
  methods.xLock = [](sqlite3_file* file, int level) { return methods_of(file).lock->raise(level); };
  methods.xUnlock = [](sqlite3_file* file, int level) { return methods_of(file).lock->lower(level); };
  methods.xCheckReservedLock = [](sqlite3_file* file, int* found) {
    return methods_of(file).lock->find_writer(*found);
  };
}

int open_file(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* granted) noexcept {
  file->pMethods = nullptr;
  try {
    auto methods = std::make_unique<Methods>();
    // The lock's file is opened first. If the path still names it later, the base has opened the same one.
    if ((flags & SQLITE_OPEN_MAIN_DB) != 0) methods->lock.emplace(path, (flags & SQLITE_OPEN_READWRITE) != 0);
    sqlite3_vfs* base = sqlite3_vfs_find(kBase);
    if (const int status = base->xOpen(base, path, file, flags, granted); status != SQLITE_OK) return status;
    static_cast<sqlite3_io_methods&>(*methods) = *(methods->base = file->pMethods);
    replace_methods(*methods);
    file->pMethods = methods.release();
    return SQLITE_OK;
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
  }
}

// A forked child needs SQLite's global mutexes for connections of its own, so no other thread may hold one at
// the fork. They have no order, so this takes all or none.
constexpr int kFirstMutex = SQLITE_MUTEX_STATIC_MAIN, kMutexesEnd = SQLITE_MUTEX_STATIC_VFS1 + 1;

void leave_mutexes(int end) {
  for (int id = kFirstMutex; id < end; ++id) sqlite3_mutex_leave(sqlite3_mutex_alloc(id));
}

void enter_mutexes() {
  for (int id = kFirstMutex; id < kMutexesEnd;) {
    if (sqlite3_mutex_try(sqlite3_mutex_alloc(id)) == SQLITE_OK) {
      ++id;
      continue;
    }
    leave_mutexes(std::exchange(id, kFirstMutex));
    std::this_thread::yield();
  }
}

}  // namespace

const char* vfs_name() {
  const auto no_forks = delay_forks();  // A child must not find SQLite half started.
  static const sqlite3_vfs* const registered = [] {
    static sqlite3_vfs vfs = *sqlite3_vfs_find(kBase);
    vfs.zName = "autotune";
    vfs.xOpen = open_file;
    vfs.xDelete = [](sqlite3_vfs* /*vfs*/, const char* path, int sync) {
      sqlite3_vfs* base = sqlite3_vfs_find(kBase);
      return base->xDelete(base, path, sync);
    };
    sqlite3_vfs_register(&vfs, 0);
    around_forks(enter_mutexes, [] { leave_mutexes(kMutexesEnd); });
    return &vfs;
  }();
  return registered->zName;
}

}  // namespace autotune::cache
