#include "cache/read_only.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/blocked_signal.hpp"
#include "cache/file.hpp"

namespace autotune::cache {

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = (parent / ".autotune-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr)
    throw DatabaseError(fmt::format("cannot write in {}: {}", parent.string(), std::strerror(errno)),
                        DatabaseError::Cause::system);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

ReadOnlyCache::Stamp ReadOnlyCache::stamp() const {
  struct stat info {};
  stat(file_.c_str(), &info);
  return {static_cast<std::int64_t>(info.st_ino),
          info.st_size,
          info.st_mtim.tv_sec,
          info.st_mtim.tv_nsec,
          static_cast<std::int64_t>(size_of(side_file(file_, "-wal"))),
          static_cast<std::int64_t>(size_of(side_file(file_, "-journal")))};
}

bool ReadOnlyCache::adopt(std::unique_ptr<Database> database, std::optional<Stamp> copy_of) {
  const Stamp before = stamp();
  const std::size_t format = format_of(*database, migrations().size());
  if (format == 0) return false;
  if (format < migrations().size()) {
    if (!copy_of) database = database->temporary_copy();
    copy_of = copy_of.value_or(before);
    migrate(*database, migrations());
  }
  database->keep_pages();
  database_ = std::move(database);
  copy_of_ = copy_of;
  return true;
}

bool ReadOnlyCache::read_in_place(Seconds patience, const Look& look) {
  if (!database_) {
    check_plain(file_);
    auto database = std::make_unique<Database>(file_.string(), Database::Access::read);
    database->wait_for_locks(patience);
    if (!adopt(std::move(database), std::nullopt)) return false;
  }
  database_->wait_for_locks(patience);
  return look(*database_);
}

/// The copy is sound only if the file does not change while it is made, which the caller must check.
std::unique_ptr<Database> ReadOnlyCache::unlocked_copy() const {
  if (size_of(side_file(file_, "-wal")) + size_of(side_file(file_, "-journal")) == 0)
    return Database(file_.string(), Database::Access::read_unlocked).temporary_copy();
  std::error_code error;
  const TemporaryFolder folder(temporary_folder());
  const fs::path copy = folder / "copy.db";
  const BlockedSignal file_too_large(SIGXFSZ);
  for (const char* suffix : {"", "-wal", "-journal"}) {
    if (fs::copy_file(side_file(file_, suffix), side_file(copy, suffix), error))
      fs::permissions(side_file(copy, suffix), fs::perms::owner_read | fs::perms::owner_write, error);
    else if (error != std::errc::no_such_file_or_directory)
      throw DatabaseError(fmt::format("cannot copy it to {}: {}", copy.string(), error.message()),
                          DatabaseError::Cause::system);
  }
  Database recovered(copy.string());
  recovered.exclude_others();
  return recovered.temporary_copy();
}

bool ReadOnlyCache::read(Seconds patience, const Look& look) {
  if (has_current_copy()) return look(*database_);
  if (copy_of_) close();
  for (const auto start = Clock::now();;) {
    const Stamp before = stamp();
    const bool was_open = database_ != nullptr;
    try {
      return read_in_place(std::min(patience, kPatienceInPlace), look);
    } catch (const DatabaseError& error) {
      close();
      if (error.lasts()) throw;
      if (was_open && error.cause == DatabaseError::Cause::system) continue;  // It may have been replaced.
    }
    check_plain(file_);
    std::unique_ptr<Database> copy;
    try {
      if (before == stamp()) copy = unlocked_copy();
    } catch (const DatabaseError&) {
      if (before == stamp()) throw;
    }
    if (copy && before == stamp()) return adopt(std::move(copy), before) && look(*database_);
    if (Clock::now() - start >= patience)
      throw DatabaseError("database is locked", DatabaseError::Cause::locked);
  }
}

}  // namespace autotune::cache
