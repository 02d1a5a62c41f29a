#pragma once

#include "base/files.hpp"

namespace autotune::cache {

/// The lock of one connection on a database file. Its methods take and return SQLite's codes.
///
/// It locks the bytes that every SQLite locks, but as an open file description. SQLite's own locks belong to
/// the process, so they all end when any code in it closes any descriptor of the file, as a backup does.
class FileLock {
 public:
  /// `path` must outlive it.
  FileLock(const char* path, bool writable);

  /// SQLITE_BUSY if another connection is in the way, and SQLITE_READONLY_DBMOVED if the path now names
  /// another file, whose journal this connection must not touch.
  int raise(int level);
  int lower(int level);

  /// Closing the file ends the locks of any other SQLite in this process. This waits until that is not
  /// changing the file, as it does when it undoes the work of a killed writer, and keeps it from starting to.
  void prepare_to_close() const;

  /// Whether another connection is writing.
  int find_writer(int& found) const;

 private:
  [[nodiscard]] int set(short type, std::int64_t start, std::int64_t length) const;
  [[nodiscard]] int check_name(bool may_be_gone) const;
  [[nodiscard]] int share() const;
  [[nodiscard]] int exclude() const;

  const char* path_;
  UnsharedDescriptor file_;
  int level_ = 0;
};

}  // namespace autotune::cache
