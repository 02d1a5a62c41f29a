#pragma once

#include "cache/read_only.hpp"

namespace autotune::cache {

/// A change to a database. It runs inside a transaction, and runs again if that has to be repeated.
using Write = std::function<void(Database&)>;

/// Warns the user, unless there has been a warning about this subject already.
using WarnAbout = std::function<void(const std::string& subject, const std::string& message)>;

/// The one cache file that a Store writes to. For one thread at a time.
///
/// The first commit creates the file. A damaged file is renamed, and a new one takes its place. A file from a
/// newer release or another program is left as it is. A file that cannot be written is still read.
class OwnFile : boost::noncopyable {
 public:
  /// How long a write that does not matter much waits for another process's lock.
  static constexpr Seconds kBriefly{0.1};

  /// `path` is empty if the user has nowhere to keep a cache. `patience` is how long to wait for a lock.
  OwnFile(const fs::path& path, WarnAbout warn, Seconds patience);
  ~OwnFile();

  [[nodiscard]] const fs::path& path() const { return read_only_.file(); }

  /// Whether the file's contents have proved unusable, so that it is no longer read or written.
  [[nodiscard]] bool rejected() const { return rejected_; }

  /// How long to wait for a lock. It is zero from a wait that was in vain until the next commit.
  [[nodiscard]] Seconds patience() const { return found_locked_ ? Seconds() : patience_; }

  /// Returns what `look` returns, or false if the file is missing or unusable. Trouble becomes a warning.
  bool read(const Look& look);

  /// While this is set, reads share one lock on the file, which keeps other processes from committing. Any
  /// commit clears it.
  void keep_read_lock(bool keep);

  /// From now on only `commit` changes the file.
  void keep_format() { keeps_format_ = true; }

  /// Throws a DatabaseError, which the caller may pass to `report`.
  void commit(const Write& write, Seconds patience);

  /// Commits only if a read has opened the file. It waits briefly for a lock, and ignores a failure.
  void commit_quietly(const Write& write);

  /// Adds `write` to the next commit, or commits it quietly when this object ends. It replaces a waiting
  /// write of the same name, and is dropped if `done` finds that the file has it already. This never waits.
  void commit_later(const std::string& name, Write write, const Look& done);

  /// Warns that the file cannot be used, and rejects it if the cause will not pass.
  void report(const DatabaseError& error);

 private:
  /// Closes the file after `error`, and renames it if it is damaged. Returns whether to try again.
  bool recover(const DatabaseError& error);
  void close();

  // These throw a DatabaseError.
  bool open(Seconds patience);  ///< Returns false if the file is empty.
  bool try_to_read(const Look& look);
  void check_before_writing();
  void prepare_to_write(Seconds patience);
  void transact(const Write& write, Seconds patience);

  std::unique_ptr<Database> database_;
  ReadOnlyCache read_only_;  ///< Serves the reads while `database_` cannot be opened.
  WarnAbout warn_;
  Seconds patience_;
  bool found_locked_ = false;
  bool rejected_ = false;
  bool keeps_format_ = false;
  bool keeps_read_lock_ = false;
  bool checked_ = false;
  bool writable_ = false;
  std::map<std::string, Write> later_writes_;
};

}  // namespace autotune::cache
