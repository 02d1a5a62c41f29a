#pragma once

#include "cache/tables.hpp"

namespace autotune::cache {

/// The number of rows in each table, over all layers.
struct RowCounts {
  std::int64_t binaries = 0;
  std::int64_t winners = 0;
  std::int64_t trials = 0;
  std::int64_t checks = 0;
};

/// The cache: the environment's `cache`, which is the Store's own file, and its `shared_caches`, which are
/// only read. Thread-safe. Any number of Stores and processes may share the files.
///
/// Trouble with a file gives one warning, and the Store goes on in memory. Only the `require` methods throw
/// for such trouble, unless the handler of warnings does.
class Store {
 public:
  /// `patience` is how long to wait for a locked file, and for a claim whose holder gives no sign of life.
  Store(const Environment& environment, Warn warn, Seconds patience = Seconds(10))
      : layers_(environment, std::move(warn), patience), binaries_limit_(environment.cache_limit) {}

  BinaryTable binaries() { return {layers_, binaries_limit_}; }
  WinnerTable winners() { return {layers_}; }
  TrialTable trials() { return {layers_}; }
  CheckTable checks() { return {layers_}; }
  KernelTable kernels() { return {layers_}; }
  RequestTable requests() { return {layers_}; }

  [[nodiscard]] const Log& log() const { return layers_.log_; }

  /// A number that changes when any layer gains a winner or a check. It may change at other times too.
  std::uint64_t revision();
  RowCounts count_rows();

  /// From now on reads leave the own file as it is. Otherwise a read renames a damaged file, and migrates an
  /// older format, which the older release could then no longer read.
  void keep_format();

  /// Commits what a Batch has gathered and all binaries, even during a Transaction. That ends the claims on
  /// those binaries, so whoever waits for a claim must call this, or two runs could wait for each other.
  void flush();

  /// Gives up the lock of any ReadLock before its scope ends. Call this before work that may take long.
  void unlock_file();

  /// Adds the tunings and checks that `other` keeps in memory because its file has not taken them. They must
  /// include what the last call added, as they do when two Stores hand them back and forth.
  void take_missed_writes(Store& other);

  /// Throws an environment Error if the own file has missed writes, and still does not take them.
  void require_written();

  /// Throws that Error also if the file would not take a new write. It creates a missing file.
  void require_writable();

 private:
  friend class Transaction;
  friend class Batch;
  friend class ReadLock;

  Layers layers_;
  std::int64_t binaries_limit_;
};

/// Holds back all writes to a Store until `commit`, and drops them if it ends without one. Reads see only the
/// binaries among them. A Store can have one Transaction at a time.
class Transaction : boost::noncopyable {
 public:
  explicit Transaction(Store& store);
  ~Transaction();

  /// Makes the writes together, and no longer holds later ones back. A second call does nothing.
  void commit();

 private:
  Layers& layers_;
  bool open_ = true;
};

/// While a Batch lives, a Store gathers its writes during each `pause_after_commit`. Its own reads see them.
class Batch : boost::noncopyable {
 public:
  explicit Batch(Store& store);
  ~Batch();

  /// Commits what has waited long enough. Returns the time by which to call it again.
  Clock::time_point commit_if_due();

 private:
  Layers& layers_;
};

/// Makes the reads of a Store's own file share one lock, so that only the first can have to wait for a
/// writer. No other process can commit meanwhile, so keep it brief. A commit of the Store ends it early.
class ReadLock : boost::noncopyable {
 public:
  explicit ReadLock(Store& store);
  ~ReadLock() { store_.unlock_file(); }

 private:
  Store& store_;
};

}  // namespace autotune::cache
