// Creating, opening, replacing and recognising cache files and the files beside them.
#pragma once

#include <array>

#include "base/environment.hpp"
#include "cache/schema.hpp"

namespace autotune::cache {

/// What SQLite puts beside a database: a rollback journal, or a write-ahead log and its index.
inline constexpr std::array kSideSuffixes{"-journal", "-wal", "-shm"};
inline constexpr const char* kClaimsSuffix = "-claims";

/// The file of that suffix beside `file`, or beside its target if it is a link.
fs::path side_file(const fs::path& file, std::string_view suffix);

/// Whether `path` is `cache` or one of its side files, whether or not that exists.
bool belongs_to(const fs::path& cache, const fs::path& path);

/// Whether `file` is a plain file that starts as a SQLite database does.
bool is_database(const fs::path& file);

/// Turns on `environment.log` as its `log_setting` asks. Call it once the caches have been chosen, since the
/// log must never go into one. If the log's file cannot be used, this warns and leaves the log as it was.
void open_log(Environment& environment, const Warn& warn);

/// Whether this user may write `file`, and put a journal beside it.
bool may_write(const fs::path& file);

/// Creates whatever is missing of `folder`, private to this user. A failure shows when it is used.
void create_private_folder(const fs::path& folder);

/// Creates `file` and its folder, if they are missing, private to this user: a cache holds code that will
/// run.
void create_private(const fs::path& file);

/// Throws unless `file` is there and SQLite can be trusted to tell whether it is a database.
void check_plain(const fs::path& file);

/// The size of `file` in bytes, or 0 if it is missing.
std::uintmax_t size_of(const fs::path& file);

/// Opens `file` to write it, and takes a cache out of the write-ahead mode in which format 1 kept it. It
/// changes no other program's file. Throws a DatabaseError.
std::unique_ptr<Database> open_to_write(const fs::path& file, Seconds patience = Seconds(10));

/// Renames `replacement` to the cache `file` at a moment when nobody uses that. Throws a DatabaseError.
void replace_cache(const fs::path& file, const fs::path& replacement);

/// Renames `file`, with its side files, if it is a cache and is damaged. Returns the new name, or else an
/// empty one. Throws a DatabaseError.
fs::path set_aside_if_damaged(const fs::path& file, Seconds patience);

}  // namespace autotune::cache
