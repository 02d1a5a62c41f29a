#pragma once

#include <vector>

#include "base/environment.hpp"
#include "base/mutex.hpp"
#include "cache/claim.hpp"
#include "cache/own_file.hpp"
#include "cache/records.hpp"

namespace autotune::cache {

/// A commit waits for the disk and keeps readers out. Pausing this long after one that `took` so long keeps
/// commits to a twentieth of the time, unless the disk is very slow.
inline Clock::duration pause_after_commit(Clock::duration took) {
  return std::min<Clock::duration>(20 * took, std::chrono::milliseconds(500));
}

/// How a read goes through the layers.
struct ReadOptions {
  enum class From { all, own, shared };  ///< `own` is the missed writes and the own file.

  std::string subject;       ///< What the log says was looked up. Without it the read is not logged.
  bool log_miss = true;      ///< False if a later read of the same thing will log the miss.
  bool commit_first = true;  ///< False if the read need not see the writes that a Batch has gathered.
  From from = From::all;
};

/// The databases behind a Store, and the writes that wait for its own file. Thread-safe.
///
/// A read visits these layers in turn: the writes that the own file has missed, which are kept in memory; the
/// own file; and each shared cache. Missed writes go to the file as soon as it takes them.
class Layers : boost::noncopyable {
 public:
  Layers(const Environment& environment, Warn warn, Seconds patience);
  ~Layers();

  [[nodiscard]] bool has_shared() const { return has_shared_; }

  // Both run `look`, which returns whether it found something, and must not call this object. `read_first`
  // stops at the first layer where it does, and returns whether there was one.
  bool read_first(const Look& look, const ReadOptions& options = {}) { return read(look, options, true); }
  void read_all(const Look& look, const ReadOptions& options = {}) { read(look, options, false); }

  /// Commits `write` at once, unless a Transaction or a Batch delays it.
  void write(Write write);

  /// Like `write`. Until the commit, `claim` is kept and `waiting_binary` returns `record`.
  void write_binary(const BinaryKey& key, BinaryRecord record, Write write, Claim claim);
  std::optional<BinaryRecord> waiting_binary(const BinaryKey& key);

  // These are for writes that may be lost. See OwnFile::commit_quietly and OwnFile::commit_later.
  void write_quietly(const Write& write);
  void write_later(const std::string& name, Write write, const Look& done);

  /// Warns that a winner or a check of `kernel` fails its checksum, and removes such rows from the own file.
  void drop_damaged_rows(const std::string& kernel);

  /// A claim, not yet taken, on the work that `subject` names.
  Claim claim(std::string subject);

 private:
  friend class Store;
  friend class Transaction;
  friend class Batch;
  friend class ReadLock;

  struct SharedCache {
    ReadOnlyCache file;
    Seconds patience;  ///< Zero once a read has failed.
    bool rejected = false;
  };

  struct WaitingBinary {
    BinaryRecord record;
    Write write;
    Claim claim;
  };

  bool read(const Look& look, const ReadOptions& options, bool first_only);
  bool read_shared(SharedCache& shared, const Look& look) REQUIRES(mutex_);

  /// Commits unless a Transaction or a Batch delays that. Returns when to call it again.
  Clock::time_point commit_if_due() REQUIRES(mutex_);
  void commit_gathered(bool with_binaries) REQUIRES(mutex_);
  void commit_or_remember(Write write) REQUIRES(mutex_);
  /// Tries to give the own file the writes that it has missed.
  void catch_up(Seconds patience) REQUIRES(mutex_);

  const WarnAbout warn_;
  const Log log_;
  const Seconds patience_;
  const bool has_shared_;

  Mutex mutex_;
  OwnFile own_ GUARDED_BY(mutex_);
  std::vector<SharedCache> shared_ GUARDED_BY(mutex_);
  Claims claims_ GUARDED_BY(mutex_);

  // The writes that the own file has missed: as a database to read, and as a list to repeat. The list is
  // empty once there is no hope that the file will take them.
  std::unique_ptr<Database> missed_ GUARDED_BY(mutex_);
  std::vector<Write> backlog_ GUARDED_BY(mutex_);
  Clock::time_point next_catch_up_ GUARDED_BY(mutex_);
  /// The latest copy that Store::take_missed_writes has made, while it is in the backlog.
  std::weak_ptr<std::unique_ptr<Database>> taken_copy_ GUARDED_BY(mutex_);

  bool in_transaction_ GUARDED_BY(mutex_) = false;
  std::vector<Write> held_ GUARDED_BY(mutex_);  ///< The writes of the open Transaction.
  int batches_ GUARDED_BY(mutex_) = 0;
  std::vector<Write> gathered_ GUARDED_BY(mutex_);  ///< The writes that wait for a Batch's next commit.
  Clock::time_point next_commit_ GUARDED_BY(mutex_);
  std::map<BinaryKey, WaitingBinary> waiting_binaries_ GUARDED_BY(mutex_);
};

}  // namespace autotune::cache
