#include "cache/file.hpp"
#include "base/text.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "cache/read_only.hpp"

namespace autotune::cache {
namespace {

[[noreturn]] void fail_with_errno() {
  throw DatabaseError(std::strerror(errno), DatabaseError::Cause::system);
}

void rename_or_fail(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_with_errno();
}

bool is_marked(Database& database) {
  constexpr int kApplicationIdOffset = 68;
  return database.header_field(kApplicationIdOffset, 4) == kApplicationId;
}

bool has_log(Database& database, const fs::path& file) {
  constexpr int kReadVersionOffset = 19;
  return database.header_field(kReadVersionOffset, 1) == 2 || size_of(side_file(file, "-wal")) > 0;
}

/// Locks `file` for as long as the result lives, and moves any write-ahead log into the file.
Database lock_and_checkpoint(const fs::path& file, Seconds patience) {
  Database database(file.string());
  database.wait_for_locks(patience);
  database.exclude_others();
  database.run("PRAGMA journal_mode = DELETE");
  std::error_code ignored;
  fs::remove(side_file(file, "-shm"), ignored);
  return database;
}

/// SQLite takes a file with such a version for one from a later SQLite, and refuses to write it.
bool has_bad_write_version(Database& database) {
  constexpr int kWriteVersionOffset = 18;
  return database.header_field(kWriteVersionOffset, 1) > 2 && is_marked(database);
}

bool is_damaged(Database& database) {
  try {
    if (has_bad_write_version(database)) return true;
    return !faults_of(database).empty();
  } catch (const DatabaseError& error) {
    if (!error.lasts()) throw;
    return error.cause != DatabaseError::Cause::foreign;
  }
}

}  // namespace

fs::path side_file(const fs::path& file, std::string_view suffix) {
  std::error_code error;
  return (fs::is_symlink(file, error) ? fs::weakly_canonical(file, error) : file).string() +
         std::string(suffix);
}

bool belongs_to(const fs::path& cache, const fs::path& path) {
  std::error_code error;
  const auto is = [&](const fs::path& part) {
    return fs::equivalent(part, path, error) || fs::weakly_canonical(fs::absolute(part, error), error) ==
                                                    fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return !cache.empty() && (is(cache) || is(side_file(cache, kClaimsSuffix)) ||
                            std::ranges::any_of(kSideSuffixes, [&](const char* suffix) {
                              return is(side_file(cache, suffix));
                            }));
}

bool is_database(const fs::path& file) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::string start(kMagic.size(), '\0');
  if (is_plain_file(file)) std::ifstream(file).read(start.data(), std::ssize(start));
  return start == kMagic;
}

void open_log(Environment& environment, const Warn& warn) {
  const std::string& setting = environment.log_setting;
  if (is_any_of(lower_case(setting), {"", "0", "off", "no", "false"})) return;
  if (is_any_of(lower_case(setting), {"1", "stderr", "on", "yes", "true"}))
    return environment.log.add_standard_error();
  try {
    const auto holds_log = [&](const fs::path& cache) { return belongs_to(cache, setting); };
    if (holds_log(environment.cache) || std::ranges::any_of(environment.shared_caches, holds_log) ||
        is_database(setting))
      fail_input("it is a cache or another database, or a part of one");
    environment.log.add_file(setting);
  } catch (const Error& error) {
    warn(
        fmt::format("AUTOTUNE_LOG names {}, where no log can be written: {}. Name another file, or 1 for "
                    "standard error",
                    setting, error.what()));
  }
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

void create_private(const fs::path& file) {
  create_private_folder(file.parent_path());
  if (path_exists(file)) return;
  if (Descriptor(::open(file.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600)).get() >= 0) return;
  if (errno == ENOENT) mkdir(file.parent_path().c_str(), 0700);  // For the reason why the folder is missing.
  fail_with_errno();
}

void check_plain(const fs::path& file) {
  struct stat info {};
  if (stat(file.c_str(), &info) != 0) fail_with_errno();
  if (!S_ISREG(info.st_mode)) throw DatabaseError("it is not a regular file");
  // SQLite takes a file of one byte for an empty one, and overwrites it.
  if (info.st_size == 1) throw DatabaseError("file is not a database", DatabaseError::Cause::no_database);
  if (eaccess(file.c_str(), R_OK) != 0) fail_with_errno();
}

std::uintmax_t size_of(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(file, error);
  return error ? 0 : bytes;
}

std::unique_ptr<Database> open_to_write(const fs::path& file, Seconds patience) {
  check_plain(file);
  auto database = std::make_unique<Database>(file.string());
  database->wait_for_locks(patience);
  if (has_bad_write_version(*database))
    throw DatabaseError("its header is malformed", DatabaseError::Cause::damaged);
  if (has_log(*database, file)) {
    // Only a copy can tell whose file it is without a change to it.
    ReadOnlyCache(file).read(patience, [](Database& copy) {
      copy.check_pages();
      return true;
    });
    try {
      lock_and_checkpoint(file, patience);
    } catch (const DatabaseError& error) {
      if (error.cause != DatabaseError::Cause::locked) throw;
      throw DatabaseError(
          "it is locked by a program that has it open in write-ahead mode, such as an older autotune",
          error.cause);
    }
  }
  return database;
}

void replace_cache(const fs::path& file, const fs::path& replacement) {
  const Database locked = lock_and_checkpoint(file, Seconds(2));
  rename_or_fail(replacement, file);
}

fs::path set_aside_if_damaged(const fs::path& file, Seconds patience) {
  Database database(file.string());
  database.wait_for_locks(patience);
  // Where the header is lost too, the side file of the claims shows that this was a cache.
  std::error_code ignored;
  if (!is_marked(database) && !path_exists(side_file(file, kClaimsSuffix))) return {};
  database.exclude_others();
  if (size_of(file) != 1 && !is_damaged(database)) return {};
  const fs::path from = side_file(file, "");
  fs::path to = fmt::format("{}.damaged-{:%Y%m%d}-{:08x}", from.string(), fmt::gmtime(std::time(nullptr)),
                            std::random_device()());
  // SQLite would apply a journal or a log that stayed to the next file of this name.
  for (const char* suffix : kSideSuffixes)
    if (size_of(side_file(from, suffix)) > 0)
      rename_or_fail(side_file(from, suffix), side_file(to, suffix));
    else
      fs::remove(side_file(from, suffix), ignored);
  rename_or_fail(from, to);
  return to;
}

}  // namespace autotune::cache
