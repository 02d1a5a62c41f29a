#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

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
  Store(fs::path file, Warn warn);

  std::optional<BinaryRecord> binary(const BinaryKey& key);
  void put_binary(const BinaryKey& key, const BinaryRecord& record);
  /// The keys of one recipe, for every target and compiler.
  std::vector<BinaryKey> binary_keys(const std::string& recipe);

  std::optional<WinnerRecord> winner(const TuningKey& key);
  /// The winners of one kernel, for every GPU, driver and problem.
  std::vector<WinnerRecord> winners(const std::string& kernel);
  void put_winner(const WinnerRecord& record);

  /// In the order in which they first ended.
  std::vector<TrialRecord> trials(const TuningKey& key);
  void put_trial(const TuningKey& key, const TrialRecord& record);
  void clear_trials(const TuningKey& key);

  /// Adds to the count. `bundle` is all that is needed to tune the kernel without its files.
  void put_request(const RequestRecord& record, const std::string& bundle);
  /// The most asked for first.
  std::vector<RequestRecord> requests();

  Summary summary();

  /// From `hold` on, writes wait, unseen by reads, until `release` makes them or `discard` drops them.
  void hold() { holding_ = true; }
  void release();
  void discard();

 private:
  using Work = std::function<void(Database&)>;

  void read(const Work& work);
  void write(Work work);
  void open(bool create);
  void give_up(const std::string& cause);

  fs::path file_;
  Warn warn_;
  std::unique_ptr<Database> database_;
  bool writable_ = false;
  bool in_memory_ = false;
  bool holding_ = false;
  std::vector<Work> held_;
};

}  // namespace autotune::cache
