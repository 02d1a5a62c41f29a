#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "base/files.hpp"
#include "cache/database.hpp"
#include "cache/records.hpp"

namespace autotune::cache {

struct Summary {
  std::int64_t binaries = 0;
  std::int64_t winners = 0;
  std::int64_t trials = 0;
};

/// The cache. A Store serves one thread at a time; any number of Stores and processes may share its file.
///
/// No method throws for trouble with the file. A damaged entry is a miss. A file that cannot be used gives
/// one warning and is left as it is, and the Store goes on in memory. The first write creates the file.
class Store {
 public:
  /// Writes go to the environment's `cache`. Reads go on to its `shared_caches` where that has no answer.
  Store(const Environment& environment, Warn warn);

  std::optional<BinaryRecord> binary(const BinaryKey& key);
  void put_binary(const BinaryKey& key, const BinaryRecord& record);
  /// The keys of one recipe, for every target and compiler.
  std::vector<BinaryKey> binary_keys(const std::string& recipe);

  std::optional<WinnerRecord> winner(const TuningKey& key);
  /// The winners of one kernel, for every GPU, driver and problem.
  std::vector<WinnerRecord> winners(const std::string& kernel);
  /// Those with this WinnerRecord::size_class, for every GPU and driver.
  std::vector<WinnerRecord> winners_in_class(const std::string& size_class);
  void put_winner(const WinnerRecord& record);

  /// In the order in which they first ended.
  std::vector<TrialRecord> trials(const TuningKey& key);
  void put_trial(const TuningKey& key, const TrialRecord& record);
  void clear_trials(const TuningKey& key);

  std::optional<KernelRecord> kernel(const std::string& digest);
  /// The digests of all kernels of this name, such as those of a source before and after an edit.
  std::vector<std::string> kernels_named(const std::string& name);
  void put_kernel(const KernelRecord& record);

  /// Adds to the count. The kernel must have been put.
  void put_request(const RequestRecord& record);
  /// The same for a problem that has its winner, so that little is lost without it: this creates no file,
  /// does not wait long for a lock, and fails in silence.
  void note_use(const KernelRecord& kernel, const RequestRecord& record);
  /// Every problem that was asked for, or has a winner and thus a count of 0 at least. The most asked first.
  std::vector<RequestRecord> requests();

  Summary summary();

  /// From `hold` on, writes wait, unseen by reads, until `release` makes them or `discard` drops them.
  void hold() { holding_ = true; }
  void release();
  void discard();

 private:
  using Work = std::function<void(Database&)>;

  /// Runs `work` on each file in turn, the Store's own first, until it returns true.
  void read(const std::function<bool(Database&)>& work);
  std::vector<WinnerRecord> winners_where(std::string_view column, const std::string& value);
  void write(Work work);
  void open(bool create);
  void give_up(const std::string& cause);

  struct Layer {
    fs::path file;
    std::unique_ptr<Database> database;
    bool failed = false;
  };

  fs::path file_;
  std::vector<Layer> layers_;
  Warn warn_;
  std::unique_ptr<Database> database_;
  bool writable_ = false;
  bool in_memory_ = false;
  bool holding_ = false;
  std::vector<Work> held_;
};

}  // namespace autotune::cache
