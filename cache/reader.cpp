#include "cache/reader.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/fail.hpp"
#include "cache/checks.hpp"
#include "cache/file.hpp"
#include "cache/rows.hpp"

namespace autotune::cache {
namespace {

constexpr std::size_t kMostFaults = 10;

bool says(const DatabaseError& error, std::string_view text) {
  return std::string_view(error.what()).find(text) != std::string_view::npos;
}

}  // namespace

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = (parent / ".autotune-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr)
    throw DatabaseError(fmt::format("cannot write in {}: {}", parent.string(), std::strerror(errno)));
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Reader::Reader(const fs::path& file) {
  check_plain(file);
  if (!open_in_place(fs::canonical(file))) open_copy(file);
}

bool Reader::open_in_place(const fs::path& file) {
  try {
    database_.emplace(file.string(), Database::Access::read);
    // Reading an idle WAL file makes side files, and only a connection that may write removes them again.
    if (database_->header_says_wal() && is_missing(file.string() + "-wal")) {
      if (!may_write(file)) return false;
      database_.emplace(file.string()).run("PRAGMA query_only = ON");
    }
    database_->run("BEGIN");
    return format_of(*database_, migrations().size()) == migrations().size();
  } catch (const DatabaseError& error) {
    if (error.cause != DatabaseError::Cause::system) throw;
    return false;
  }
}

/// For a file that must be written to before it can be read: one of an older format, one with the rollback
/// journal of a killed process, and one in WAL mode that this user may not write.
void Reader::open_copy(const fs::path& file) {
  database_.reset();
  const std::string from = fs::canonical(file).string();
  const std::string to = (copy_.emplace(fs::temp_directory_path()) / "copy.db").string();
  for (const char* suffix : {"", "-wal", "-journal"}) {
    std::error_code error;
    if (fs::copy_file(from + suffix, to + suffix, error))
      fs::permissions(to + suffix, fs::perms::owner_read | fs::perms::owner_write);
    else if (error != std::errc::no_such_file_or_directory)
      throw DatabaseError(fmt::format("cannot copy it to {}: {}", to, error.message()));
  }
  migrate(database_.emplace(to), migrations());
}

std::vector<std::string> Reader::faults() {
  std::vector<std::string> found;
  try {
    for (Query row = database_->query(fmt::format("PRAGMA integrity_check({})", kMostFaults)); row.next();)
      if (std::string text = row.text(); text != "ok") found.push_back(std::move(text));
    if (!found.empty()) return found;
    for (const Columns& columns : {kTuningColumns, kWinnerColumns, kTrialColumns, kCheckColumns,
                                   Columns{"kernels", "kernel, name, bundle"},
                                   Columns{"requests", "kernel, problem, count, last_asked, layout, tag"},
                                   Columns{"favoured_recipes", "recipe"}, Columns{"binaries_size", "bytes"}})
      database_->run(fmt::format("SELECT {} FROM {} LIMIT 0", columns.names, columns.table));
    database_->run(fmt::format("{} LIMIT 0", BinaryRow::kSelect));
    Query row = database_->query(
        "SELECT count(*) || ' of the ' || \"table\" || ' refer to missing ' || parent "
        "FROM pragma_foreign_key_check GROUP BY \"table\", parent");
    while (row.next()) found.push_back(row.text());
  } catch (const DatabaseError& error) {
    if (!is_damage(error)) throw;
    found.emplace_back(error.what());
  }
  return found;
}

void Reader::require_intact() {
  if (const std::vector<std::string> found = faults(); !found.empty()) throw DamagedFile(found[0]);
}

bool is_damage(const DatabaseError& error) {
  return dynamic_cast<const DamagedFile*>(&error) != nullptr || says(error, "malformed") ||
         says(error, "no such table") || says(error, "no such column");
}

void fail_file(std::string_view action, const fs::path& file, const DatabaseError& error) {
  if (error.cause == DatabaseError::Cause::locked)
    fail_environment("cannot {} {}: {}. Nothing was changed; try again", action, file.string(), error.what());
  if (is_damage(error))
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
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(file, error);
  return error ? 0 : static_cast<std::int64_t>(bytes + log_bytes(file));
}

}  // namespace autotune::cache
