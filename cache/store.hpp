#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "base/files.hpp"
#include "cache/claim.hpp"
#include "cache/file.hpp"
#include "cache/read_only.hpp"
#include "cache/records.hpp"

namespace autotune::cache {

struct Summary {
  std::int64_t binaries = 0;
  std::int64_t winners = 0;
  std::int64_t trials = 0;
  std::int64_t checks = 0;
};

/// A commit waits for the disk and keeps readers out. After one that `took` so long, this pause keeps commits
/// to a twentieth of the time, unless the disk is very slow.
inline Clock::duration pause_after_commit(Clock::duration took) {
  return std::min<Clock::duration>(20 * took, std::chrono::milliseconds(500));
}

/// The cache. A Store serves one thread at a time; any number of Stores and processes may share its file.
///
/// No method but `require_written` throws for trouble with a file, unless `warn` does. A damaged entry is a
/// miss, and a damaged file is set aside for a new one. A file that cannot be used gives one warning, and the
/// Store goes on in memory. One that is newer or another program's is left as it is. One that only cannot be
/// written is still read, and gets the writes that it missed once it can. The first write creates the file.
class Store {
 public:
  /// Writes go to the environment's `cache`. Reads go on to its `shared_caches` where that has no answer.
  /// `patience` is for a locked file, and for a claim's holder that gives no sign of life.
  Store(const Environment& environment, Warn warn, Seconds patience = Seconds(10));
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// The use is recorded later, with the next write or as the Store ends.
  std::optional<BinaryRecord> binary(const BinaryKey& key);
  /// `claim` lasts until the binary is written. Past the environment's `cache_limit`, others are evicted.
  void put_binary(const BinaryKey& key, const BinaryRecord& record, Claim claim = {});
  /// Has the binaries of a recipe that won or was launched outlast others. It is recorded as a use is.
  void favour(const std::string& recipe);
  /// The keys of one recipe, for every target and compiler.
  std::vector<BinaryKey> binary_keys(const std::string& recipe);

  // Winners are gathered from all files. Where two have one for the same key, space and objective, the file
  // that is read first decides.

  /// The winners of one tuning, for every space and objective.
  std::vector<WinnerRecord> winners_at(const TuningKey& key);
  /// The winners of one kernel, for every GPU, driver and problem.
  std::vector<WinnerRecord> winners(const std::string& kernel);
  /// Those with this WinnerRecord::size_class, for every GPU and driver.
  std::vector<WinnerRecord> winners_in_class(const std::string& size_class);
  void put_winner(const WinnerRecord& record);

  /// In the order in which they first ended.
  std::vector<TrialRecord> trials(const TuningKey& key);
  /// Replaces an earlier trial of the configuration, but keeps its place in the order and its `at_seconds`.
  void put_trial(const TuningKey& key, const TrialRecord& record);
  /// Removes the trials of these configurations from the Store's own file.
  void remove_trials(const TuningKey& key, std::vector<std::string> configs);

  // Checks with one key become one, whether they are put in turn or lie in different files. A wrong result
  // prevails over a crash, a crash over the other outcomes, and otherwise the later over the earlier. The
  // result has the greatest `created` of them all.

  /// Adds all of them in one write.
  void put_checks(std::vector<CheckRecord> records);
  /// The checks of one configuration from all files, in the order of their keys.
  std::vector<CheckRecord> checks(const std::string& kernel, const std::string& config);
  /// The configurations that have a passed check of the method "probe" in any file, sorted. Another file may
  /// overrule that pass, which `checks` shows.
  std::vector<std::string> probed_configs(const std::string& kernel);
  /// The `data` of the kernel's latest check on data from files; empty if it has no such check.
  std::string latest_file_data(const std::string& kernel);

  std::optional<KernelRecord> kernel(const std::string& digest);
  /// The digests of all kernels of this name, such as those of a source before and after an edit.
  std::vector<std::string> kernels_named(const std::string& name);
  /// From now on only a write changes the file. A read would otherwise migrate an older format, which its own
  /// release could then not read, and set a damaged file aside.
  void keep_format() { keeps_format_ = true; }

  /// As `put_kernel`, if the file has rows of `record.former` and can be written at once.
  void adopt_kernel(const KernelRecord& record);

  /// Moves what the Store's own file has under `record.former` to `record.kernel`, and then stores the name
  /// and the bundle in place of earlier ones. A winner that is moved keeps its `size_class`.
  void put_kernel(const KernelRecord& record);

  /// Adds to the count. The kernel must have been put.
  void put_request(const RequestRecord& record);
  /// Puts the kernel and requests for problems that are known already, so that little is lost without them:
  /// this creates no file, does not wait long for a lock, and fails in silence.
  void note_use(const KernelRecord& kernel, const std::vector<RequestRecord>& records);
  /// Every problem that was asked for, the most asked first. A winner implies a request with its tuning's
  /// tag, an empty layout and a count of 0.
  std::vector<RequestRecord> requests();

  // Each copies into the Store's own file what only a shared cache has. A winner takes its trials along.
  void keep_binary(const BinaryKey& key);
  bool keep_winner(const TuningKey& key);  ///< False if there was nothing to copy.
  /// A tuning's trials are read from one file alone, so this must come before any is added to them.
  void keep_trials(const TuningKey& key);
  void keep_checks(const std::string& kernel);

  /// Adds the tunings and checks that `other` holds in memory, since its file has not taken them. They
  /// must include what the last call added, as they do where two Stores hand them back and forth.
  void take_missed_writes(const Store& other);

  /// Throws an environment Error if the file has missed writes, and still does not take them.
  void require_written();

  /// Throws that Error now, before long work, unless the file would take a write. It creates a missing file.
  void require_writable();

  /// Until `end_reading` or the next write, reads of its own file share one lock, so that only the first can
  /// have to wait for a writer. No other process can commit meanwhile, so it must be brief.
  void begin_reading() { reading_ = true; }
  void end_reading();

  /// A number that changes when any of its files gains a winner or a check, and at times without that.
  std::uint64_t revision();

  /// Over all its files.
  Summary summary();

  /// A claim, not yet taken, on compiling or tuning. It may be used on any thread, and outlive the Store.
  Claim claim(const BinaryKey& key);
  Claim claim(const TuningKey& key);

  /// From `hold` on, writes wait, unseen by reads, until `release` makes them or `discard` drops them.
  void hold() { holding_ = true; }
  void release();
  void discard();
  /// Commits what a Batch has gathered, and the held binaries, which can spoil nothing. That ends their
  /// claims, so whoever waits for a claim must call this, or two runs could wait for each other. A hold goes
  /// on.
  void flush();

  /// While a Batch lives, writes are gathered during each `pause_after_commit`. The Store's own reads see
  /// them.
  class Batch {
   public:
    explicit Batch(Store& store) : store_(store) { ++store.batches_; }
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch();

    /// Commits what has waited long enough. Returns the time by which it is to be called again.
    Clock::time_point keep_up() { return store_.commit_if_due(); }

   private:
    Store& store_;
  };

 private:
  using Work = std::function<void(Database&)>;
  using Look = ReadOnlyCache::Look;

  struct UnwrittenBinary {
    BinaryRecord record;
    Claim claim;
  };

  struct Layer {
    ReadOnlyCache cache;
    Seconds patience;  ///< None once a wait has been in vain.
    bool rejected = false;

    bool read(const Look& look) { return !rejected && cache.read(patience, look); }
  };

  struct Uses {
    std::set<BinaryKey> binaries;
    std::set<std::string> favoured;

    [[nodiscard]] bool empty() const { return binaries.empty() && favoured.empty(); }
    void clear() { *this = {}; }
  };

  [[nodiscard]] const fs::path& file() const { return own_.cache.file(); }

  /// Runs `look` on each database in turn, the Store's own first, until it returns true.
  void read(const Look& look);
  void read_committed(const Look& look);  ///< The same, without the writes of a Batch.
  bool read_own(const Look& look);
  void read_shared(const Look& look);
  bool read_own_file(const Look& look);  ///< Throws a DatabaseError.
  /// Whether there are shared caches, and `look` finds nothing without them.
  bool left_to_shared(const Look& look) { return !layers_.empty() && !read_own(look); }
  std::vector<WinnerRecord> gather_winners(const std::function<Query(Database&)>& select);
  void drop_damaged_rows(const std::string& kernel);
  Claim claim(std::string subject);

  // In batches.cpp.
  void write(Work work);
  Clock::time_point commit_if_due();
  void commit_gathered(bool with_binaries);

  [[nodiscard]] Work binary_write(const BinaryKey& key, const BinaryRecord& record) const;
  void write_now(Work work);
  /// Only to a file that is open. It waits briefly, and fails in silence.
  void write_quietly(const Work& work);
  void catch_up(Seconds patience);
  /// Whether another try is worth while after `error`, since the file has been set aside or opened anew.
  bool recover(const DatabaseError& error);
  void complain(const DatabaseError& error);
  void close();

  // These throw a DatabaseError.
  bool open(Seconds patience);  ///< False if the file is empty.
  void check_before_writing();
  void commit(const Work& work, Seconds patience);
  void prepare_to_write(Seconds patience);
  void transact(const Work& work, Seconds patience);
  void record_uses(Database& database);

  Layer own_;  ///< Read through this where `database_` cannot be had.
  std::vector<Layer> layers_;
  Warn warn_;
  std::shared_ptr<WarnOnce> warn_once_;
  std::int64_t limit_;
  Seconds patience_;
  Claims claims_;

  std::unique_ptr<Database> database_;
  bool keeps_format_ = false;
  bool reading_ = false;
  bool checked_ = false;
  bool writable_ = false;
  Uses uses_;

  std::unique_ptr<Database> memory_;  ///< Has the writes that the file missed.
  std::vector<Work> backlog_;         ///< The same writes, unless the file is abandoned.
  std::weak_ptr<std::unique_ptr<Database>> missed_writes_;  ///< The latest that it took from another Store.
  bool abandoned_ = false;
  Clock::time_point next_attempt_;

  bool holding_ = false;
  int batches_ = 0;
  std::vector<Work> held_;
  std::vector<Work> gathered_;
  std::map<BinaryKey, UnwrittenBinary> unwritten_binaries_;
  Clock::time_point next_commit_;
};

}  // namespace autotune::cache
