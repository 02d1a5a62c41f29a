// The stored form of a check, and the rule that makes one check of two with the same key.
#pragma once

#include "cache/rows.hpp"

namespace autotune::cache {

inline constexpr Columns kCheckColumns{
    "checks",
    "kernel, config, cc, sm_count, problem, layout, data, method, outcome, reason, created, decided",
    "ttiittttttii"};

struct CheckRow {
  CheckRecord record;
  /// When the outcome was found. `record.created` is later if the check was repeated and that outcome
  /// prevailed. Ranking by `record.created` would make the survivor depend on the order of merges.
  std::int64_t decided = 0;

  /// From a row that has kCheckColumns.
  static CheckRow read(Query& row);

  /// Combines `other`, which has the same key, with this row, and returns whether that changed it. A wrong
  /// result prevails over a crash, a crash over the other outcomes, and otherwise the later over the earlier.
  /// `record.created` becomes the greater of the two.
  bool absorb(const CheckRow& other);
};

/// Adds `check` to `database`, or has the row with its key absorb it. Returns whether anything changed.
bool add_check(Database& database, const CheckRow& check);

/// All checks of one kernel.
std::vector<CheckRow> select_checks(Database& database, const std::string& kernel);

}  // namespace autotune::cache
