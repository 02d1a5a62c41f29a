// Work on whole cache files. Unlike a Store, these were asked for by name, so they throw an Error where it
// would warn: of the input kind for a file that is missing, damaged, newer or another program's.
#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "base/files.hpp"
#include "cache/merge.hpp"

namespace autotune::cache {

/// A problem that was asked for, with an empty layout, and has no winner with its tag on any GPU.
struct UntunedProblem {
  std::string name;
  RequestRecord request;
};

struct Listing {
  std::vector<WinnerRecord> winners;
  std::vector<UntunedProblem> untuned;  ///< The most asked first.
  std::vector<std::string> names;       ///< Of all kernels. This and what follows are of the whole file.
  std::int64_t binaries = 0;
  std::int64_t binary_bytes = 0;
  std::int64_t file_bytes = 0;
};

/// What `file` holds, of the kernel `name` if that is not empty. A missing file holds nothing.
Listing list_cache(const fs::path& file, const std::string& name = {});

struct ExportOptions {
  std::vector<std::string> kernels;  ///< Names; empty for all.
  std::string gpu;  ///< A part of the GPU's name, in any case. Checks go by its compute capability.
  bool sources = true;
  bool force = false;  ///< May replace an intact cache.
  /// The unqualified name of a kernel's function, by which its binaries are found. Without this, or without a
  /// stored source, it is taken to be the kernel's name.
  std::function<std::string(const KernelRecord&)> function_of;
};

/// Writes one state of `cache` as `file`, which appears whole or not at all, and works in a read-only folder.
Copied export_cache(const fs::path& cache, const fs::path& file, const ExportOptions& options = {},
                    const std::stop_token& stop = {});

/// Merges all of `files` into `cache`, or none. Neither their order nor repeats change what it then holds.
/// Returns an entry for each file.
std::vector<Copied> import_caches(const fs::path& cache, const std::vector<fs::path>& files,
                                  const std::stop_token& stop = {});

struct PruneOptions {
  std::int64_t max_bytes = INT64_MAX;   ///< Of all binaries, as stored.
  std::int64_t used_since = INT64_MIN;  ///< Unix time. A binary that was last used before it goes.
  bool dry_run = false;
};

struct Pruned {
  // Binaries that went, each counted under the first of these causes that applies.
  std::int64_t damaged = 0;
  std::int64_t unused = 0;
  std::int64_t over_size = 0;
  std::int64_t damaged_rows = 0;  ///< Winners and checks that went because they fail their checksums.
  std::int64_t removed_bytes = 0;
  std::int64_t kept = 0;
  std::int64_t kept_bytes = 0;
  std::int64_t file_bytes = 0;  ///< Afterwards.
};

/// Removes binaries and whatever fails its checksum, and shrinks the file.
Pruned prune_cache(const fs::path& file, const PruneOptions& options);

struct DamageReport {
  std::vector<std::string> faults;  ///< In the file's structure. Checksums are tested only if there are none.
  std::vector<BinaryKey> damaged;
  std::vector<std::string> damaged_rows;  ///< A sentence for each damaged winner and check.
  std::int64_t binaries = 0;

  [[nodiscard]] bool ok() const { return faults.empty() && damaged.empty() && damaged_rows.empty(); }
};

/// Checks all of `file`. Damage is a result here, and not an Error.
DamageReport verify_cache(const fs::path& file);

}  // namespace autotune::cache
