#include "cache/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <thread>

#include "cache/vfs.hpp"

namespace autotune::cache {
namespace {

[[noreturn]] void fail_with(int status, const std::string& message) {
  using Cause = DatabaseError::Cause;
  if (status == SQLITE_READONLY_DBMOVED) throw DatabaseError("it was moved or replaced", Cause::system);
  if (status == SQLITE_IOERR_LOCK) throw DatabaseError("it cannot be locked", Cause::system);
  switch (status & 0xFF) {
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL: throw DatabaseError(message, Cause::locked);
    case SQLITE_CANTOPEN:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
    case SQLITE_PERM:
    case SQLITE_READONLY: throw DatabaseError(message, Cause::system);
    case SQLITE_NOTADB: throw DatabaseError(message, Cause::no_database);
    // The statements are ours, so a table or a column that is not there has been lost.
    default: throw DatabaseError(message, Cause::damaged);
  }
}

[[noreturn]] void fail_on(sqlite3* connection) {
  fail_with(sqlite3_extended_errcode(connection), sqlite3_errmsg(connection));
}

/// Stored checksums depend on this, so it never changes.
void row_checksum(sqlite3_context* context, int count, sqlite3_value** values) {
  XXH64_hash_t sum = 0;
  for (sqlite3_value* value : std::span(values, static_cast<std::size_t>(count))) {
    const int type = sqlite3_value_type(value);
    sum += static_cast<XXH64_hash_t>(type);
    if (type == SQLITE_INTEGER) {
      const std::int64_t integer = sqlite3_value_int64(value);
      sum = XXH3_64bits_withSeed(&integer, sizeof integer, sum);
    } else if (type == SQLITE_FLOAT) {
      const double real = sqlite3_value_double(value);
      sum = XXH3_64bits_withSeed(&real, sizeof real, sum);
    } else {
      const void* bytes = sqlite3_value_blob(value);
      sum = XXH3_64bits_withSeed(bytes, static_cast<std::size_t>(sqlite3_value_bytes(value)), sum);
    }
  }
  sqlite3_result_int64(context, static_cast<std::int64_t>(sum));
}

sqlite3_file& file_of(sqlite3* connection) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  return *file;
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
      sqlite3_open_v2((unlocked ? immutable_uri(path) : path).c_str(), &connection, mode, vfs_name());
  connection_.reset(connection);
  if (status != SQLITE_OK) fail_on(connection);
  sqlite3_busy_handler(
      connection,
      [](void* waiting, int tries) { return static_cast<Waiting*>(waiting)->pause(tries) ? 1 : 0; },
      waiting_.get());
  sqlite3_create_function(connection, "row_checksum", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                          row_checksum, nullptr, nullptr);
  run_script("PRAGMA recursive_triggers = ON");  // Or else a row that is replaced fires no trigger.
}

/// A commit takes about a millisecond, and a launch may be waiting, so the first pauses are short.
bool Database::Waiting::pause(int tries) {
  if (tries == 0) since = Clock::now();
  const Seconds waited = Clock::now() - since;
  if (waited >= patience) return false;
  std::this_thread::sleep_for(std::clamp(waited / 8, Seconds(20e-6), Seconds(0.05)));
  return true;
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

void Database::begin_reading() {
  if (sqlite3_get_autocommit(connection_.get()) != 0) run("BEGIN");
}

void Database::end_reading() {
  if (sqlite3_get_autocommit(connection_.get()) == 0)
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

void Database::exclude_others() {
  sqlite3_file& file = file_of(connection_.get());
  for (int tries = 0;; ++tries) {
    int status = file.pMethods->xLock(&file, SQLITE_LOCK_SHARED);
    if (status == SQLITE_OK) status = file.pMethods->xLock(&file, SQLITE_LOCK_EXCLUSIVE);
    if (status == SQLITE_OK) break;
    file.pMethods->xUnlock(&file, SQLITE_LOCK_NONE);
    if (status != SQLITE_BUSY || !waiting_->pause(tries)) fail_with(status, sqlite3_errstr(status));
  }
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  run_script("PRAGMA locking_mode = EXCLUSIVE");
}

std::int64_t Database::header_field(int offset, int bytes) {
  sqlite3_file& file = file_of(connection_.get());
  std::array<unsigned char, 4> field{};
  file.pMethods->xRead(&file, field.data(), bytes, offset);
  std::int64_t number = 0;
  for (const unsigned char byte : std::span(field).first(static_cast<std::size_t>(bytes)))
    number = number * 256 + byte;
  return number;
}

void Database::check_pages() {
  Query row = query("PRAGMA quick_check(1)");
  if (!row.next() || row.text() != "ok") fail_with(SQLITE_CORRUPT, sqlite3_errstr(SQLITE_CORRUPT));
}

std::unique_ptr<Database> Database::temporary_copy(const char* place) {
  auto copy = std::make_unique<Database>(place);
  sqlite3_backup* backup = sqlite3_backup_init(copy->connection_.get(), "main", connection_.get(), "main");
  if (backup == nullptr) fail_on(copy->connection_.get());
  const int status = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (status != SQLITE_DONE) fail_with(status, sqlite3_errstr(status));
  return copy;
}

}  // namespace autotune::cache
