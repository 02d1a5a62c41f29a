#include "cache/file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace autotune::cache {
namespace {

[[noreturn]] void fail_with_errno() {
  throw DatabaseError(std::strerror(errno), DatabaseError::Cause::system);
}

}  // namespace

bool on_network(const fs::path& file) {
  constexpr unsigned long kLustre = 0x0BD00BD0, kGpfs = 0x47504653, kBeeGfs = 0x19830326, kCeph = 0x00C36400,
                          kCifs = 0xFF534D42, kSmb2 = 0xFE534D42, kFuse = 0x65735546;
  struct statfs info {};
  if (statfs(file.c_str(), &info) != 0) return false;
  for (const unsigned long type :
       {kLustre, kGpfs, kBeeGfs, kCeph, kCifs, kSmb2, kFuse, 0UL + NFS_SUPER_MAGIC, 0UL + V9FS_MAGIC})
    if (static_cast<unsigned long>(info.f_type) == type) return true;
  return false;
}

bool may_write(const fs::path& file) {
  std::error_code ignored;
  // SQLite puts its side files beside the target of a link.
  const fs::path folder = (fs::is_symlink(file, ignored) ? fs::canonical(file, ignored) : file).parent_path();
  return eaccess(file.c_str(), W_OK) == 0 && eaccess(folder.c_str(), W_OK) == 0;
}

void create_private_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0700) == 0 || errno != ENOENT || !folder.has_relative_path()) return;
  create_private_folder(folder.parent_path());
  mkdir(folder.c_str(), 0700);
}

// mknod opens no descriptor: closing one would drop the locks that this process holds on the file.
void create_private(const fs::path& file) {
  create_private_folder(file.parent_path());
  std::error_code ignored;
  if (mknod(file.c_str(), S_IFREG | 0600, 0) == 0 || fs::exists(file, ignored)) return;
  if (Descriptor(::open(file.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600)).get() >= 0) return;
  if (errno == ENOENT) mkdir(file.parent_path().c_str(), 0700);  // For the reason why the folder is missing.
  fail_with_errno();
}

void check_plain(const fs::path& file) {
  struct stat info {};
  if (stat(file.c_str(), &info) != 0) fail_with_errno();
  if (!S_ISREG(info.st_mode)) throw DatabaseError("it is not a regular file");
  // SQLite takes a file of one byte for an empty one, and overwrites it.
  if (info.st_size == 1) throw DatabaseError("file is not a database");
  if (eaccess(file.c_str(), R_OK) != 0) fail_with_errno();
}

std::uintmax_t log_bytes(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(fs::weakly_canonical(file, error) += "-wal", error);
  return error ? 0 : bytes;
}

ReadOnlyCache::Stamp ReadOnlyCache::stamp() const {
  struct stat info {};
  stat(file_.c_str(), &info);
  return {static_cast<std::int64_t>(info.st_ino), info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec,
          static_cast<std::int64_t>(log_bytes(file_))};
}

Database* ReadOnlyCache::open(Seconds patience) {
  if (database_ && (!snapshot_of_ || *snapshot_of_ == stamp())) {
    database_->wait_for_locks(patience);
    return database_.get();
  }
  database_.reset();
  snapshot_of_.reset();
  check_plain(file_);
  const Stamp before = stamp();
  auto database = std::make_unique<Database>(file_.string(), Database::Access::read);
  // Locking a WAL file takes side files. With an empty log the file is whole, and a writer changes its stamp.
  if (before.back() == 0 && database->header_says_wal()) {
    database = std::make_unique<Database>(file_.string(), Database::Access::read_unlocked);
    snapshot_of_ = before;
  }
  database->wait_for_locks(patience);
  const std::size_t format = format_of(*database, scripts_.size());
  if (format == 0) return nullptr;
  if (format < scripts_.size()) {
    database = database->temporary_copy();
    migrate(*database, scripts_);
    snapshot_of_ = before;
  }
  database->keep_pages();
  database_ = std::move(database);
  return database_.get();
}

}  // namespace autotune::cache
