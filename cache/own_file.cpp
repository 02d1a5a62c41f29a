#include "cache/own_file.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include "cache/file.hpp"

namespace autotune::cache {
namespace {

using Cause = DatabaseError::Cause;

/// Another process may be replacing a damaged file, and each try may meet another stage of that.
constexpr int kTries = 4;

}  // namespace

OwnFile::OwnFile(const fs::path& path, WarnAbout warn, Seconds patience)
    : read_only_(path.empty() ? path : fs::absolute(path)), warn_(std::move(warn)), patience_(patience) {}

OwnFile::~OwnFile() {
  try {
    if (!later_writes_.empty()) commit_quietly([](Database&) {});
  } catch (...) {
    return;  // These writes only decide which binaries are evicted first.
  }
}

bool OwnFile::open(Seconds patience) {
  if (database_) return true;
  database_ = open_to_write(path(), patience);
  try {
    database_->begin_reading();
    if (const std::size_t format = format_of(*database_, migrations().size()); format > 0) {
      if (format < migrations().size()) {
        check_before_writing();
        migrate(*database_, migrations());
      }
      database_->keep_pages();
      if (!keeps_read_lock_) database_->end_reading();
      return true;
    }
  } catch (const DatabaseError&) {
    close();
    throw;
  }
  database_.reset();
  return false;
}

void OwnFile::close() {
  database_.reset();
  checked_ = writable_ = false;
}

bool OwnFile::read(const Look& look) {
  for (int tries = 1;; ++tries) {
    try {
      return try_to_read(look);
    } catch (const DatabaseError& error) {
      if (tries < kTries && recover(error)) continue;
      report(error);
      return false;
    }
  }
}

bool OwnFile::try_to_read(const Look& look) {
  if (rejected_ || (!database_ && !path_exists(path()))) return false;
  try {
    if (!read_only_.has_current_copy() && (database_ || (may_write(path()) && !keeps_format_))) {
      const Seconds wait = std::min(patience(), ReadOnlyCache::kPatienceInPlace);
      if (!open(wait)) return false;
      database_->wait_for_locks(wait);
      if (keeps_read_lock_) database_->begin_reading();
      return look(*database_);
    }
  } catch (const DatabaseError& error) {
    if (error.lasts()) throw;
    if (error.cause == Cause::system) close();
  }
  return read_only_.read(patience(), look);
}

void OwnFile::keep_read_lock(bool keep) {
  keeps_read_lock_ = keep;
  if (!keep && database_) database_->end_reading();
}

/// A write notices damage only in the pages that it touches, so a file that is small enough is checked whole.
void OwnFile::check_before_writing() {
  constexpr std::uintmax_t kLargestToCheck = 8 << 20;
  keep_read_lock(false);
  if (checked_) return;
  const std::uintmax_t bytes = size_of(path());
  // In a file past that limit, a write that failed could not even be rolled back.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
    throw DatabaseError("it is larger than `ulimit -f` allows", Cause::system);
  if (bytes <= kLargestToCheck) database_->check_pages();
  // This saves each commit one wait for the disk. After a power cut, the journal's checksums make up for it.
  database_->run("PRAGMA synchronous = NORMAL");
  checked_ = true;
}

void OwnFile::prepare_to_write(Seconds patience) {
  if (path().empty()) throw DatabaseError("none of AUTOTUNE_CACHE, XDG_CACHE_HOME and HOME is set");
  create_private(path());
  check_plain(path());
  if (!may_write(path())) throw DatabaseError("it or its folder is read-only", Cause::system);
  if (!open(patience)) {
    auto created = open_to_write(path(), patience);
    migrate(*created, migrations());
    database_ = std::move(created);
  }
  database_->wait_for_locks(patience);
  check_before_writing();
  writable_ = true;
}

void OwnFile::transact(const Write& write, Seconds patience) {
  keep_read_lock(false);
  database_->wait_for_locks(patience);
  database_->transaction([&] {
    format_of(*database_, migrations().size());  // This throws if a newer release has migrated the file.
    for (const auto& later : later_writes_) later.second(*database_);
    write(*database_);
  });
  later_writes_.clear();
  read_only_.close();
  found_locked_ = false;
}

void OwnFile::commit(const Write& write, Seconds patience) {
  for (int tries = 1;; ++tries) {
    try {
      if (!writable_) prepare_to_write(patience);
      return transact(write, patience);
    } catch (const DatabaseError& error) {
      if (tries == kTries || !recover(error)) throw;
    }
  }
}

void OwnFile::commit_quietly(const Write& write) {
  if (!database_ || keeps_format_) return;
  try {
    database_->wait_for_locks(kBriefly);
    check_before_writing();
    transact(write, kBriefly);
  } catch (const DatabaseError&) {
    return;
  }
}

void OwnFile::commit_later(const std::string& name, Write write, const Look& done) {
  try {
    if (database_) database_->wait_for_locks({});
    if (database_ && done(*database_)) return;
  } catch (const DatabaseError& error) {
    if (error.cause != Cause::locked) return;
  }
  later_writes_[name] = std::move(write);
}

bool OwnFile::recover(const DatabaseError& error) {
  if (error.cause == Cause::locked || error.cause == Cause::foreign) return false;
  close();
  read_only_.close();
  if (error.cause == Cause::system || !may_write(path())) return true;  // It may just have been moved.
  if (keeps_format_) return false;
  try {
    if (const fs::path aside = set_aside_if_damaged(path(), patience()); !aside.empty())
      warn_(aside, fmt::format("the cache {} was damaged ({}). It is now {}, and a new cache takes its place",
                               path().string(), error.what(), aside.string()));
  } catch (const DatabaseError&) {
    return true;  // Another process may be renaming it.
  }
  return true;
}

void OwnFile::report(const DatabaseError& error) {
  if (error.cause == Cause::locked) found_locked_ = true;
  if (error.lasts()) {
    rejected_ = true;
    read_only_.close();
    close();
  }
  warn_(path(),
        fmt::format("cannot use the cache{}{}: {}. {}; name another file with --cache or AUTOTUNE_CACHE",
                    path().empty() ? "" : " ", path().string(), error.what(),
                    path().empty() ? "New results will not be kept"
                    : rejected_    ? "It is left as it is, and new results will not be kept"
                                   : "New results will not be kept while that lasts"));
}

}  // namespace autotune::cache
