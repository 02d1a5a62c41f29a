#pragma once

#include <stop_token>

#include "cache/binaries.hpp"
#include "cache/rows.hpp"

namespace autotune::cache {

/// What a copy added to its target, or replaced there.
struct Copied {
  std::int64_t winners = 0;
  std::int64_t trials = 0;
  std::int64_t binaries = 0;
  std::int64_t sources = 0;
  std::int64_t requests = 0;
  std::int64_t checks = 0;
  std::int64_t damaged = 0;  ///< Entries that were left out because they fail their checksums.
};

/// What a merge takes. An empty function takes everything.
struct MergeFilter {
  std::function<bool(const TuningKey&)> tuning;
  /// For a kernel's source, and the problems asked of it.
  std::function<bool(const std::string& kernel)> kernel;
  std::function<bool(const CheckRecord&)> check;
  // These two may edit what they are given.
  std::function<bool(BinaryRow&)> binary;
  std::function<void(TrialRecord&)> trial;
};

/// Copies one kernel's requests, and returns how many were added or changed. Of two counts the greater stays,
/// since a sum would grow with every import of the same file.
std::int64_t merge_requests(Database& from, const std::string& from_kernel, Database& into,
                            const std::string& into_kernel);

/// Adds `from` to `into`, inside the caller's transaction. Where both have an entry, the greater stays, by a
/// total order on its contents; so merging is commutative, associative and idempotent.
Copied merge(Database& from, Database& into, const MergeFilter& filter, const std::stop_token& stop);

}  // namespace autotune::cache
