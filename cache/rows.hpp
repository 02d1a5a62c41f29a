#pragma once

#include <variant>
#include <vector>

#include "cache/database.hpp"
#include "cache/records.hpp"

namespace autotune::cache {

/// Values as they are stored. Rows of one table have a total order, by which a merge breaks ties.
using Cell = std::variant<std::int64_t, std::optional<double>, std::string>;
using Row = std::vector<Cell>;

/// Columns of a table, for copying rows without knowing what they mean.
struct Columns {
  std::string_view table;
  std::string_view names;
  std::string_view kinds;  ///< A letter for each: integer, real or text.

  /// Reads as many columns as there are `kinds`.
  [[nodiscard]] Row read(Query& query) const;
  /// A parameter for each column, as in "?, ?, ?".
  [[nodiscard]] std::string parameters() const;
};

inline constexpr Columns kTuningColumns{"tunings", "kernel, gpu, cc, sm_count, driver, problem, tag, meter",
                                        "ttiitttt"};
inline constexpr Columns kWinnerColumns{
    "winners",
    "name, config, time_ms, default_config, default_ms, reference, compiler, trials, seconds, coverage, "
    "under_load, throttled, created, size_class, space, objective, data, provisional",
    "ttrtrttiriiiitttti"};
inline constexpr Columns kTrialColumns{
    "measurements",
    "config, status, time_ms, launches, registers, shared_bytes, "
    "spill_bytes, occupancy, compile_ms, at_seconds, reason, data, accident",
    "ttriiiirrrtti"};

// The places of single columns in a Row of kTrialColumns, and in one of kWinnerColumns.
inline constexpr std::size_t kTrialStatus = 1, kTrialReason = 10;
inline constexpr std::size_t kWinnerSpace = 14, kWinnerObjective = 15;

/// Binds the next parameters of `query`.
void bind_row(Query& query, const Row& row);

/// From a row that has kTuningColumns and then kWinnerColumns.
WinnerRecord read_winner(Query& row);

/// The trials of the tuning with this id, sorted by the column `order`.
std::vector<TrialRecord> read_trials(Database& database, std::int64_t tuning, std::string_view order);

/// A binary as it is stored.
struct BinaryRow {
  static constexpr std::string_view kSelect =
      "SELECT recipe, target, compiler, last_used, checksum, report, image FROM binaries";

  /// From a row of `kSelect`.
  explicit BinaryRow(Query& row);

  static std::optional<BinaryRow> find(Database& database, const BinaryKey& key);

  [[nodiscard]] bool intact() const;

  BinaryKey key;
  std::int64_t last_used;
  std::string checksum;
  std::string report;
  std::string packed;
};

}  // namespace autotune::cache
