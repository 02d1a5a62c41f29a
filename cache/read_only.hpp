#pragma once

#include <array>

#include "base/files.hpp"
#include "cache/schema.hpp"

namespace autotune::cache {

/// A new, private folder that is removed with this object.
class TemporaryFolder : boost::noncopyable {
 public:
  explicit TemporaryFolder(const fs::path& parent);
  ~TemporaryFolder();

  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

/// A cache that is read and never changed. It gets no side files, which could lock its owner out.
///
/// It is read from a private copy where it cannot be read in place: it has an older format, a write-ahead log
/// or the journal of a killed process, a stopped process holds its lock, or its file system has no locks.
class ReadOnlyCache {
 public:
  /// How long a reader waits for a lock before it tries a copy.
  static constexpr Seconds kPatienceInPlace{0.1};

  explicit ReadOnlyCache(fs::path file) : file_(std::move(file)) {}

  [[nodiscard]] const fs::path& file() const { return file_; }

  /// Runs `look` on the file as it is now, and returns its result, or false if the file is empty. If `look`
  /// throws, it may be run again. Its Database lasts until the next call. Throws a DatabaseError.
  bool read(Seconds patience, const Look& look);

  /// Whether there is a copy, and the file has not changed since it was made.
  [[nodiscard]] bool has_current_copy() const { return copy_of_ && *copy_of_ == stamp(); }

  void close() {
    database_.reset();
    copy_of_.reset();
  }

 private:
  /// The sizes and times by which a change of the file is noticed.
  using Stamp = std::array<std::int64_t, 6>;
  [[nodiscard]] Stamp stamp() const;

  bool read_in_place(Seconds patience, const Look& look);
  [[nodiscard]] std::unique_ptr<Database> unlocked_copy() const;
  /// Reads from `database` from now on, or from a migrated copy of it. Returns false if it is empty.
  bool adopt(std::unique_ptr<Database> database, std::optional<Stamp> copy_of);

  fs::path file_;
  std::unique_ptr<Database> database_;
  std::optional<Stamp> copy_of_;
};

}  // namespace autotune::cache
