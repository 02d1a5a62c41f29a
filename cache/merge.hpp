#pragma once

#include "cache/archive.hpp"
#include "cache/rows.hpp"

namespace autotune::cache {

/// What a merge takes. An empty function takes everything.
struct Selection {
  std::function<bool(const std::string& kernel, const std::string& gpu)> tuning;
  /// For a kernel's source, and the problems asked of it.
  std::function<bool(const std::string& kernel)> kernel;
  std::function<bool(const CheckRecord&)> check;
  // These two may edit what they are given.
  std::function<bool(BinaryRow&)> binary;
  std::function<void(Row&)> trial;
};

/// Adds `from` to `into`, inside the caller's transaction. Where both have an entry, the greater stays, by a
/// total order on its contents; so merging is commutative, associative and idempotent.
Copied merge(Database& from, Database& into, const Selection& selection, const std::stop_token& stop);

}  // namespace autotune::cache
