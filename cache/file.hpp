// What the file system has to do with a cache.
#pragma once

#include <array>

#include "base/files.hpp"
#include "cache/schema.hpp"

namespace autotune::cache {

/// WAL needs memory that all users of the file share, which machines on a network do not have.
bool on_network(const fs::path& file);

/// Whether this user may write `file`, and put a journal beside it.
bool may_write(const fs::path& file);

/// Creates whatever is missing of `folder`, private to this user. A failure shows when it is used.
void create_private_folder(const fs::path& folder);

/// Creates `file` and its folder, if they are missing, private to this user: a cache holds code that will
/// run.
void create_private(const fs::path& file);

/// Throws unless `file` is there and SQLite can be trusted to tell whether it is a database.
void check_plain(const fs::path& file);

/// The size of the write-ahead log of `file`; 0 if it has none.
std::uintmax_t log_bytes(const fs::path& file);

/// A cache that is read and never changed. It gets no side files, which could lock its owner out.
class ReadOnlyCache {
 public:
  explicit ReadOnlyCache(fs::path file, std::span<const char* const> scripts = migrations())
      : file_(std::move(file)), scripts_(scripts) {}

  [[nodiscard]] const fs::path& file() const { return file_; }

  /// The file as it is now, or a migrated copy if its format is older; null if it is empty. The pointer
  /// lasts until the next call. Throws a DatabaseError.
  Database* open(Seconds patience);
  void close() { database_.reset(); }

 private:
  using Stamp = std::array<std::int64_t, 5>;
  [[nodiscard]] Stamp stamp() const;

  fs::path file_;
  std::span<const char* const> scripts_;
  std::unique_ptr<Database> database_;
  std::optional<Stamp> snapshot_of_;  ///< Set where `database_` would not notice a writer.
};

}  // namespace autotune::cache
