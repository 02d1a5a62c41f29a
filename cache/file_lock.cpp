#include "cache/file_lock.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/clock.hpp"

namespace autotune::cache {
namespace {

// The lock bytes of SQLite's file format. A writer holds the reserved byte. To change the file it takes the
// pending byte, which keeps new readers out, and then the shared range, which each reader holds.
constexpr std::int64_t kPendingByte = 1 << 30, kReservedByte = kPendingByte + 1,
                       kSharedStart = kPendingByte + 2;
constexpr std::int64_t kSharedBytes = 510;

/// How long a writer keeps new readers out while it waits for the old ones. One that reads for long, such as
/// a person with a shell, must not stop all others.
constexpr std::chrono::milliseconds kDrain{20};

}  // namespace

FileLock::FileLock(const char* path, bool writable)
    : path_(path), file_([&] {
        const int fd = writable ? open(path, O_RDWR | O_CLOEXEC) : -1;
        return above_standard_streams(Descriptor(fd >= 0 ? fd : open(path, O_RDONLY | O_CLOEXEC))).release();
      }) {}

int FileLock::set(short type, std::int64_t start, std::int64_t length) const {
  struct flock range = byte_range(type, start, length);
  if (fcntl(file_.get(), F_OFD_SETLK, &range) == 0) return SQLITE_OK;
  return errno == EAGAIN || errno == EACCES || errno == EINTR ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

int FileLock::check_name(bool may_be_gone) const {
  struct stat opened {};
  struct stat named {};
  if (stat(path_, &named) != 0) return may_be_gone ? SQLITE_OK : SQLITE_READONLY_DBMOVED;
  return fstat(file_.get(), &opened) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino
             ? SQLITE_OK
             : SQLITE_READONLY_DBMOVED;
}

int FileLock::share() const {
  int status = set(F_RDLCK, kPendingByte, 1);
  if (status == SQLITE_OK) status = set(F_RDLCK, kSharedStart, kSharedBytes);
  if (status == SQLITE_OK) status = check_name(true);
  static_cast<void>(set(F_UNLCK, kPendingByte, status == SQLITE_OK ? 1 : 0));
  return status;
}

int FileLock::exclude() const {
  int status = set(F_WRLCK, kPendingByte, 1);
  if (status != SQLITE_OK) return status;
  const auto deadline = Clock::now() + kDrain;
  while ((status = set(F_WRLCK, kSharedStart, kSharedBytes)) == SQLITE_BUSY && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  if (status != SQLITE_OK) static_cast<void>(set(F_UNLCK, kPendingByte, 1));
  return status;
}

int FileLock::raise(int level) {
  if (level <= level_) return SQLITE_OK;
  int status = level_ == SQLITE_LOCK_SHARED ? check_name(false) : SQLITE_OK;
  if (status == SQLITE_OK)
    status = level == SQLITE_LOCK_SHARED     ? share()
             : level == SQLITE_LOCK_RESERVED ? set(F_WRLCK, kReservedByte, 1)
                                             : exclude();
  if (status == SQLITE_OK) level_ = level;
  return status;
}

int FileLock::lower(int level) {
  if (level >= level_) return SQLITE_OK;
  level_ = level;
  if (level == SQLITE_LOCK_NONE) return set(F_UNLCK, kPendingByte, 0);
  const int status = set(F_RDLCK, kSharedStart, kSharedBytes);
  return status == SQLITE_OK ? set(F_UNLCK, kPendingByte, 2) : status;
}

void FileLock::prepare_to_close() const {
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  while (set(F_RDLCK, kSharedStart, kSharedBytes) == SQLITE_BUSY && Clock::now() < deadline) {
    struct flock holder = byte_range(F_RDLCK, kSharedStart, kSharedBytes);
    if (fcntl(file_.get(), F_OFD_GETLK, &holder) != 0 ||
        (holder.l_type != F_UNLCK && holder.l_pid != getpid()))
      return;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

int FileLock::find_writer(int& found) const {
  struct flock range = byte_range(F_RDLCK, kReservedByte, 1);
  if (fcntl(file_.get(), F_OFD_GETLK, &range) != 0) return SQLITE_IOERR_CHECKRESERVEDLOCK;
  found = range.l_type != F_UNLCK ? 1 : 0;
  return SQLITE_OK;
}

}  // namespace autotune::cache
