// The stored form of a check, and the rule that makes one check of two with the same key.
#pragma once

#include "cache/rows.hpp"

namespace autotune::cache {

inline constexpr std::string_view kCheckColumns =
    "kernel, config, cc, sm_count, problem, layout, data, method, outcome, reason, created, decided";

struct CheckRow {
  CheckRecord record;
  /// When the outcome was found. `record.created` is later if the check was repeated and that outcome
  /// prevailed. Ranking by `record.created` would make the survivor depend on the order of merges.
  std::int64_t decided = 0;

  /// Combines `other`, which has the same key, with this row, and returns whether that changed it. A wrong
  /// result prevails over a crash, a crash over the other outcomes, and otherwise the later over the earlier.
  /// `record.created` becomes the greater of the two.
  bool absorb(const CheckRow& other);
};

/// Adds `check` to `database`, or has the row with its key absorb it. Returns whether anything changed.
bool add_check(Database& database, const CheckRow& check);

/// Gives `visit` the intact checks of `kernel`, or of all kernels, and returns the count of the damaged ones.
/// A damaged check may have been a failure, so the passes of its configuration are left out too.
std::int64_t visit_checks(Database& database, const std::optional<std::string>& kernel,
                          const std::function<void(CheckRow&)>& visit);

}  // namespace autotune::cache
