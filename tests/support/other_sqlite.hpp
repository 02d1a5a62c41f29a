#pragma once

#include <sqlite3.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "base/files.hpp"

namespace autotune::test {

/// A connection as another program makes it, with SQLite's own locks, which belong to the process.
class OtherSqlite {
 public:
  explicit OtherSqlite(const fs::path& file, int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) {
    sqlite3* connection = nullptr;
    sqlite3_open_v2(file.c_str(), &connection, flags, nullptr);
    connection_.reset(connection);
    sqlite3_busy_timeout(connection, 1000);
  }

  bool try_run(const std::string& sql) {
    return sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
  }

  OtherSqlite& run(const std::string& sql) {
    if (!try_run(sql)) throw std::runtime_error(sql + ": " + sqlite3_errmsg(connection_.get()));
    return *this;
  }

  /// Its write-ahead log then stays beside the file, as that of a killed process does.
  OtherSqlite& keep_log() {
    sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    return *this;
  }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
};

}  // namespace autotune::test
