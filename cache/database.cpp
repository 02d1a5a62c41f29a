#include "cache/database.hpp"

#include <sqlite3.h>

namespace autotune::cache {
namespace {

constexpr int kBusyTimeoutMs = 10'000;

}  // namespace

Query::Query(sqlite3_stmt* statement) : statement_(statement, sqlite3_reset) {}

void Query::check(int status) const {
  if (status != SQLITE_OK) throw DatabaseError(sqlite3_errmsg(sqlite3_db_handle(statement_.get())));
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
  const int mode = access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  const int status = sqlite3_open_v2(path.c_str(), &connection, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (status != SQLITE_OK) throw DatabaseError(sqlite3_errstr(status));
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);
  run_script("PRAGMA recursive_triggers = ON");  // Or else a row that is replaced fires no trigger.
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr) !=
      SQLITE_OK)
    throw DatabaseError(sqlite3_errmsg(connection_.get()));
  statements_.try_emplace(std::string(sql), statement, sqlite3_finalize);
  return statement;
}

void Database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    throw DatabaseError(sqlite3_errmsg(connection_.get()));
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
  // This pragma ignores the busy timeout. If it never succeeds, the rollback journal still works.
  constexpr int kPauseMs = 5;
  for (int waited = 0; waited < kBusyTimeoutMs; waited += kPauseMs) {
    if (sqlite3_exec(connection_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr) !=
        SQLITE_BUSY)
      break;
    sqlite3_sleep(kPauseMs);
  }
  run("PRAGMA synchronous = NORMAL");
}

}  // namespace autotune::cache
