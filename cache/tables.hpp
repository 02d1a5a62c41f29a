// The tables of a Store. Each class is a handle that must not outlive its Store. `put` writes to the Store's
// own file, and `copy_from_shared` copies into that file what only a shared cache has.
#pragma once

#include <vector>

#include "cache/layers.hpp"

namespace autotune::cache {

/// Compiled kernels, and the logs of compiles that failed.
struct BinaryTable {
  /// A damaged binary is a miss. A hit counts as a use for eviction, which is written with the next commit.
  std::optional<BinaryRecord> get(const BinaryKey& key, ReadOptions options = {});
  /// The keys of one recipe, for every target and compiler.
  std::vector<BinaryKey> keys(const std::string& recipe, const ReadOptions& options = {});
  /// `claim` is kept until the binary is committed. If the binaries then exceed `limit`, some are evicted.
  void put(const BinaryKey& key, const BinaryRecord& record, Claim claim = {});
  /// Makes eviction spare the binaries of a recipe that won or was launched. It is written as a use is.
  void favour(const std::string& recipe);
  void copy_from_shared(const BinaryKey& key);
  /// A claim, not yet taken, on compiling the binary.
  Claim claim(const BinaryKey& key);

  Layers& layers;
  std::int64_t limit;  ///< In bytes.
};

/// The best configuration of each tuning, for each space and objective. Reads gather them from all layers.
/// Where two layers have a winner for the same tuning, space and objective, the earlier layer's is used.
struct WinnerTable {
  std::vector<WinnerRecord> at(const TuningKey& key);
  std::vector<WinnerRecord> of_kernel(const std::string& kernel);
  std::vector<WinnerRecord> in_class(const std::string& size_class);  ///< See WinnerRecord::size_class.
  void put(const WinnerRecord& record);
  /// Gives the own file's copy of `record` its roofline, and lets the last of its trials end now. That marks
  /// its kernel as the version that was tuned last. A failure is ignored.
  void renew(const WinnerRecord& record);
  /// Copies the tuning's trials too. Returns false if there was no winner to copy.
  bool copy_from_shared(const TuningKey& key);
  /// A claim, not yet taken, on running the tuning.
  Claim claim(const TuningKey& key);

  Layers& layers;
};

/// The configurations that each tuning has tried.
struct TrialTable {
  /// The trials in the first layer that has any, in the order in which they first ended.
  std::vector<TrialRecord> at(const TuningKey& key);
  /// Replaces an earlier trial of the configuration, but keeps its place in the order and its `at_seconds`.
  void put(const TuningKey& key, const TrialRecord& record);
  void remove(const TuningKey& key, std::vector<std::string> configs);
  /// Call this before the first `put` for a tuning, which would otherwise hide the shared cache's trials.
  void copy_from_shared(const TuningKey& key);

  Layers& layers;
};

/// Whether configurations gave right results. Two checks with the same key are combined, whether they are put
/// in turn or lie in different layers. A wrong result prevails over a crash, a crash over the other outcomes,
/// and otherwise the later check over the earlier.
struct CheckTable {
  /// The checks of one configuration from all layers, in the order of their keys.
  std::vector<CheckRecord> of_config(const std::string& kernel, const std::string& config);
  /// The configurations that have a passed check of the method "probe" in any layer, sorted. Another layer
  /// may overrule that pass, which `of_config` shows.
  std::vector<std::string> probed_configs(const std::string& kernel);
  /// The `data` of the kernel's latest check on data from files; empty if it has no such check.
  std::string latest_file_data(const std::string& kernel);
  void put(std::vector<CheckRecord> records);
  void copy_from_shared(const std::string& kernel);

  Layers& layers;
};

/// The specs and sources of kernels.
struct KernelTable {
  std::optional<KernelRecord> get(const std::string& digest);
  /// The digests of all kernels of this name, such as those of a source before and after an edit.
  std::vector<std::string> named(const std::string& name);
  /// Replaces the kernel's name and bundle, and moves the own file's rows of `record.former` to
  /// `record.kernel`. A winner that is moved keeps its `size_class`.
  void put(const KernelRecord& record);
  /// Does what `put` does, but only if `record.former` has a winner and the file can be written at once.
  void adopt_former_rows(const KernelRecord& record);

  Layers& layers;
};

/// The problems that applications have asked for, which `autotune warm` tunes.
struct RequestTable {
  /// The most asked come first. A winner implies a request with an empty layout and a count of 0, unless its
  /// tuning has one.
  std::vector<RequestRecord> all();
  /// Adds to the problem's count. Its kernel must have been put.
  void put(const RequestRecord& record);
  /// Puts the kernel and the requests, but creates no file, waits only briefly, and ignores a failure.
  void put_quietly(const KernelRecord& kernel, const std::vector<RequestRecord>& records);

  Layers& layers;
};

}  // namespace autotune::cache
