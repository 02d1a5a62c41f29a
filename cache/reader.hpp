#pragma once

#include <vector>

#include "base/files.hpp"
#include "cache/database.hpp"

namespace autotune::cache {

/// A file that is marked as a cache, but cannot be read as one.
struct DamagedFile : DatabaseError {
  using DatabaseError::DatabaseError;
};

/// A new, private folder that is removed with this object.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

/// One state of a cache file, whatever others write meanwhile. The file is never changed.
class Reader {
 public:
  /// Throws a DatabaseError unless `file` is a cache that this release reads. An empty file is an empty
  /// cache.
  explicit Reader(const fs::path& file);

  Database& database() { return *database_; }

  /// What is wrong with the file's pages, indexes, tables and references. This reads all of it.
  std::vector<std::string> faults();
  /// Throws a DamagedFile for the first of them.
  void require_intact();

 private:
  bool open_in_place(const fs::path& file);
  void open_copy(const fs::path& file);

  std::optional<TemporaryFolder> copy_;
  std::optional<Database> database_;
};

/// Throws the input Error for a `file` that could not be used to do `action`, such as "import".
[[noreturn]] void fail_file(std::string_view action, const fs::path& file, const DatabaseError& error);

/// Whether SQLite blames the file's contents, and not the machine.
bool is_damage(const DatabaseError& error);

/// False where it cannot be told, as in a folder that may not be searched.
bool is_missing(const fs::path& file);

/// The size of `file` and its write-ahead log; 0 if it is missing.
std::int64_t bytes_on_disk(const fs::path& file);

}  // namespace autotune::cache
