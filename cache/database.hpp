#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

#include "base/clock.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace autotune::cache {

/// Trouble with a cache's file. A Store turns it into a warning, and `fail_file` into an Error.
struct DatabaseError : std::runtime_error {
  enum class Cause {
    foreign,      ///< It is from a newer release, or another program's.
    no_database,  ///< It is damaged at its start, or another kind of file.
    damaged,
    locked,
    system,  ///< Such as a full disk or a missing permission.
  };

  explicit DatabaseError(const std::string& message, Cause why = Cause::foreign)
      : std::runtime_error(message), cause(why) {}

  /// Whether the file's contents are the cause, so that the trouble will not pass.
  [[nodiscard]] bool lasts() const { return cause < Cause::locked; }

  Cause cause;
};

struct Blob {
  std::string_view bytes;
};

/// A type that is stored as an integer.
template <class T>
concept Integer = std::is_integral_v<T> || std::is_enum_v<T>;

/// One execution of a statement. It must not outlive its Database.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement);

  void bind(std::int64_t value);
  template <Integer T>
  void bind(T value) {
    bind(static_cast<std::int64_t>(value));
  }
  void bind(double value);
  void bind(std::optional<double> value);
  void bind(std::string_view value);
  void bind(Blob value);
  template <class... Fields>
  void bind(const std::tuple<Fields...>& fields) {
    std::apply([this](const auto&... field) { (bind(field), ...); }, fields);
  }

  /// Moves to the next row; false after the last.
  bool next();

  // Each call reads the next column of the row.
  std::int64_t integer();
  std::string text();

  /// Reads the next columns into the fields that std::tie has listed.
  template <class... Fields>
  void read(const std::tuple<Fields&...>& fields) {
    std::apply([this](auto&... field) { (read_column(field), ...); }, fields);
  }

 private:
  std::optional<double> real();
  void read_column(Integer auto& field) { field = static_cast<std::decay_t<decltype(field)>>(integer()); }
  void read_column(double& field) { field = real().value_or(0); }
  void read_column(std::optional<double>& field) { field = real(); }
  void read_column(std::string& field) { field = text(); }
  void check(int status) const;

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;  // Resets it; the Database owns it.
  int bound_ = 0;
  int column_ = 0;
};

class Database;

/// A read of a database. It returns whether it found what it was looking for.
using Look = std::function<bool(Database&)>;

/// A SQLite connection, for one thread at a time. Values reach SQL as bound parameters only. Its SQL has the
/// function `row_checksum`, which gives one integer for any number of values.
class Database {
 public:
  /// `read_unlocked` takes no lock, makes no side file, and does not notice a writer.
  enum class Access { read, read_unlocked, write };

  /// Opens an existing file, or a private database in memory for ":memory:".
  explicit Database(const std::string& path, Access access = Access::write);

  template <class... Values>
  Query query(std::string_view sql, const Values&... values) {
    Query query(prepared(sql));
    (query.bind(values), ...);
    return query;
  }

  template <class... Values>
  void run(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
  }

  /// The first column of the first row, or 0.
  template <class... Values>
  std::int64_t integer(std::string_view sql, const Values&... values) {
    Query row = query(sql, values...);
    return row.next() ? row.integer() : 0;
  }

  void run_script(const std::string& sql);

  /// Keeps up to 32 MiB of the pages that are read, where SQLite's 2 MiB would not hold the indexes of
  /// 100,000 winners. It reads the schema, so the file must be known to be ours.
  void keep_pages() { run_script("PRAGMA cache_size = -32768"); }

  /// Runs `work` with the write lock held, and rolls back if it throws.
  void transaction(const std::function<void()>& work);

  /// From the next read on, keeps the file's state and its lock, so that no writer can commit.
  void begin_reading();
  void end_reading();

  /// Keeps all other connections out until this one ends, without reading the file. Only then can a file in
  /// write-ahead mode be used.
  void exclude_others();

  /// A big-endian number in the file's header, which is read without a lock; 0 past the end of the file.
  std::int64_t header_field(int offset, int bytes);

  /// How long a statement waits for another connection; 10 seconds at first.
  void wait_for_locks(Seconds patience) { waiting_->patience = patience; }

  /// When the connection was opened, which tells it from earlier connections to the same path.
  [[nodiscard]] Clock::time_point opened() const { return opened_; }

  /// Reads the whole file, and throws if its structure is damaged.
  void check_pages();

  /// A copy that is private and writable, and ends with its object. It spills to a nameless file unless
  /// `place` is ":memory:".
  std::unique_ptr<Database> temporary_copy(const char* place = "");

 private:
  struct Waiting {
    Seconds patience{10};
    Clock::time_point since;

    /// Sleeps before another try at a lock; false once the patience has run out.
    bool pause(int tries);
  };

  sqlite3_stmt* prepared(std::string_view sql);

  Clock::time_point opened_ = Clock::now();
  std::unique_ptr<Waiting> waiting_ = std::make_unique<Waiting>();  ///< SQLite has its address.
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>, std::less<>> statements_;
};

}  // namespace autotune::cache
