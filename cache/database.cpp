#include "cache/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cctype>

namespace autotune::cache {
namespace {

[[noreturn]] void fail_on(sqlite3* connection) {
  using Cause = DatabaseError::Cause;
  const std::string message = sqlite3_errmsg(connection);
  switch (sqlite3_errcode(connection)) {
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL: throw DatabaseError(message, Cause::locked);
    case SQLITE_CANTOPEN:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
    case SQLITE_PERM:
    case SQLITE_READONLY: throw DatabaseError(message, Cause::system);
    default: throw DatabaseError(message);
  }
}

std::string immutable_uri(const std::string& path) {
  std::string uri = "file:";
  for (const unsigned char c : path)
    uri += std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02x}", c);
  return uri + "?immutable=1";
}

}  // namespace

Query::Query(sqlite3_stmt* statement) : statement_(statement, sqlite3_reset) {}

void Query::check(int status) const {
  if (status != SQLITE_OK) fail_on(sqlite3_db_handle(statement_.get()));
}

void Query::bind(std::int64_t value) { check(sqlite3_bind_int64(statement_.get(), ++bound_, value)); }

void Query::bind(double value) { check(sqlite3_bind_double(statement_.get(), ++bound_, value)); }

void Query::bind(std::optional<double> value) {
  if (value)
    bind(*value);
  else
    check(sqlite3_bind_null(statement_.get(), ++bound_));
}

// A null pointer would bind NULL, and an empty view may hold one.
void Query::bind(std::string_view value) {
  check(sqlite3_bind_text64(statement_.get(), ++bound_, value.empty() ? "" : value.data(), value.size(),
                            SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Query::bind(Blob value) {
  check(sqlite3_bind_blob64(statement_.get(), ++bound_, value.bytes.empty() ? "" : value.bytes.data(),
                            value.bytes.size(), SQLITE_TRANSIENT));
}

bool Query::next() {
  column_ = 0;
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) check(status);
  return status == SQLITE_ROW;
}

std::int64_t Query::integer() { return sqlite3_column_int64(statement_.get(), column_++); }

std::optional<double> Query::real() {
  const int column = column_++;
  if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(statement_.get(), column);
}

std::string Query::text() {
  const int column = column_++;
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database(const std::string& path, Access access) : connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  const bool unlocked = access == Access::read_unlocked;
  const int mode = (access == Access::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) |
                   (unlocked ? SQLITE_OPEN_URI : 0) | SQLITE_OPEN_NOMUTEX;
  const int status =
      sqlite3_open_v2((unlocked ? immutable_uri(path) : path).c_str(), &connection, mode, nullptr);
  connection_.reset(connection);
  if (status != SQLITE_OK) fail_on(connection);
  wait_for_locks(Seconds(10));
  run_script("PRAGMA recursive_triggers = ON");  // Or else a row that is replaced fires no trigger.
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr) !=
      SQLITE_OK)
    fail_on(connection_.get());
  statements_.try_emplace(std::string(sql), statement, sqlite3_finalize);
  return statement;
}

void Database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    fail_on(connection_.get());
}

void Database::transaction(const std::function<void()>& work) {
  // A plain BEGIN that later needs the write lock fails at once, whatever the busy timeout.
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::use_wal() {
  // This pragma ignores the busy timeout. Where WAL is not supported, the rollback journal still works.
  constexpr int kPauseMs = 5;
  const auto deadline = Clock::now() + std::chrono::milliseconds(patience_ms_);
  while (sqlite3_exec(connection_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr) ==
         SQLITE_BUSY) {
    if (Clock::now() >= deadline) fail_on(connection_.get());
    sqlite3_sleep(kPauseMs);
  }
  relax_sync_if_wal();
}

void Database::avoid_wal() {
  sqlite3_exec(connection_.get(), "PRAGMA journal_mode = DELETE", nullptr, nullptr, nullptr);
}

void Database::relax_sync_if_wal() {
  if (header_says_wal()) run_script("PRAGMA synchronous = NORMAL");
}

// Through SQLite's own descriptor, since closing another would drop this process's locks on the file.
bool Database::header_says_wal() {
  constexpr int kReadVersionOffset = 19;
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  char version = 0;
  return file != nullptr && file->pMethods != nullptr &&
         file->pMethods->xRead(file, &version, 1, kReadVersionOffset) == SQLITE_OK && version == 2;
}

void Database::keep_log_on_close() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

void Database::wait_for_locks(Seconds patience) {
  patience_ms_ = static_cast<int>(patience.count() * 1000);
  sqlite3_busy_timeout(connection_.get(), patience_ms_);
}

void Database::check_pages() {
  Query row = query("PRAGMA quick_check(1)");
  if (!row.next() || row.text() != "ok") throw DatabaseError(sqlite3_errstr(SQLITE_CORRUPT));
}

std::unique_ptr<Database> Database::temporary_copy(const char* place) {
  auto copy = std::make_unique<Database>(place);
  sqlite3_backup* backup = sqlite3_backup_init(copy->connection_.get(), "main", connection_.get(), "main");
  if (backup == nullptr) fail_on(copy->connection_.get());
  const int status = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (status != SQLITE_DONE) throw DatabaseError(sqlite3_errstr(status), DatabaseError::Cause::system);
  return copy;
}

}  // namespace autotune::cache
