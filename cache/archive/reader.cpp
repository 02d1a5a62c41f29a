#include "cache/archive/reader.hpp"

#include "base/fail.hpp"
#include "cache/file.hpp"

namespace autotune::cache {

Reader::Reader(const fs::path& file) : cache_(fs::absolute(file)) {
  const bool has_tables = cache_.read(Seconds(10), [&](Database& database) {
    database.begin_reading();
    database.run("PRAGMA user_version");  // The first read takes the lock.
    database_ = &database;
    return true;
  });
  if (has_tables) return;
  copy_ = std::make_unique<Database>(":memory:");
  migrate(*(database_ = copy_.get()), migrations());
}

void Reader::let_writers_on() {
  try {
    if (copy_ || cache_.has_current_copy()) return;
    copy_ = database_->temporary_copy();
    database_ = copy_.get();
    cache_.close();
  } catch (const DatabaseError& error) {
    if (error.lasts()) throw;
  }
}

void Reader::require_intact() {
  if (const std::vector<std::string> found = faults_of(*database_); !found.empty())
    throw DatabaseError(found[0], DatabaseError::Cause::damaged);
}

void fail_file(std::string_view action, const fs::path& file, const DatabaseError& error) {
  if (error.cause == DatabaseError::Cause::locked)
    fail_environment("cannot {} {}: {}. Nothing was changed; try again", action, file.string(), error.what());
  if (error.cause == DatabaseError::Cause::damaged)
    fail_input(
        "cannot {} {}: it is damaged ({}). Nothing was changed; restore it from a copy, or move it away",
        action, file.string(), error.what());
  fail_input("cannot {} {}: {}. Nothing was changed", action, file.string(), error.what());
}

bool is_missing(const fs::path& file) {
  std::error_code error;
  return !fs::exists(file, error) && !error;
}

std::int64_t bytes_on_disk(const fs::path& file) {
  return static_cast<std::int64_t>(size_of(file) + size_of(side_file(file, "-wal")));
}

}  // namespace autotune::cache
