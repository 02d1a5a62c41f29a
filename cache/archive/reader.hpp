#pragma once

#include "cache/read_only.hpp"

namespace autotune::cache {

/// One state of a cache file, which is never changed. No writer can commit while this reads the file itself.
class Reader {
 public:
  /// Throws a DatabaseError unless `file` is a cache that this release reads. An empty file is an empty
  /// cache.
  explicit Reader(const fs::path& file);

  Database& database() { return *database_; }

  /// Goes on with a private copy if there is room for one, for work that takes long.
  void let_writers_on();

  /// Throws a DatabaseError for the first of `faults_of`.
  void require_intact();

 private:
  ReadOnlyCache cache_;
  std::unique_ptr<Database> copy_;
  Database* database_ = nullptr;
};

/// Throws the input Error for a `file` that could not be used to do `action`, such as "import".
[[noreturn]] void fail_file(std::string_view action, const fs::path& file, const DatabaseError& error);

/// False where it cannot be told, as in a folder that may not be searched.
bool is_missing(const fs::path& file);

/// The size of `file` and of any write-ahead log that it has; 0 if it is missing.
std::int64_t bytes_on_disk(const fs::path& file);

}  // namespace autotune::cache
