// How tunings, winners and trials are stored. Each record's fields are listed once, in the order of its
// columns, and that list serves to read, write and compare it.
#pragma once

#include <vector>

#include "cache/database.hpp"
#include "cache/records.hpp"

namespace autotune::cache {

inline constexpr std::string_view kTuningColumns = "kernel, gpu, cc, sm_count, driver, problem, tag, meter";
auto tuning_fields(auto& key) {
  return std::tie(key.kernel, key.gpu, key.cc, key.sm_count, key.driver, key.problem, key.tag, key.meter);
}

inline constexpr std::string_view kWinnerColumns =
    "name, config, time_ms, default_config, default_ms, reference, compiler, trials, seconds, coverage, "
    "under_load, throttled, created, size_class, space, objective, data, provisional, shapes, loss, "
    "memory_ms, arithmetic_ms, least_ms, energy_mj, sustained_ms";
auto winner_fields(auto& w) {
  return std::tie(w.name, w.config, w.time_ms, w.default_config, w.default_ms, w.reference, w.compiler,
                  w.trials, w.seconds, w.coverage, w.under_load, w.throttled, w.created, w.size_class,
                  w.space, w.objective, w.data, w.provisional, w.shapes, w.loss, w.roofline.memory_ms,
                  w.roofline.arithmetic_ms, w.roofline.least_ms, w.energy_mj, w.sustained_ms);
}

inline constexpr std::string_view kTrialColumns =
    "config, status, time_ms, launches, registers, shared_bytes, spill_bytes, occupancy, compile_ms, "
    "at_seconds, reason, data, accident, uncertainty_ms, error, energy_mj, sustained_ms, ended";
auto trial_fields(auto& t) {
  return std::tie(t.config, t.status, t.time_ms, t.launches, t.registers, t.shared_bytes, t.spill_bytes,
                  t.occupancy, t.compile_ms, t.at_seconds, t.reason, t.data, t.accident, t.uncertainty_ms,
                  t.error, t.energy_mj, t.sustained_ms, t.ended);
}

/// The id of the tuning, or 0 if it is not there.
std::int64_t find_tuning(Database& database, const TuningKey& key);
/// The id of the tuning, which is added if it is not there.
std::int64_t make_tuning(Database& database, const TuningKey& key);

/// The SQL that selects the winners that meet `condition`, for `read_winner`.
std::string select_winners(std::string_view condition);

struct WinnerRow {
  WinnerRecord record;
  bool intact = false;  ///< It has the right checksum.
};
WinnerRow read_winner(Query& row);

/// Replaces any winner of the same space and objective in the tuning with this id.
void write_winner(Database& database, std::int64_t tuning, const WinnerRecord& winner);

/// The trials of the tuning with this id, sorted by the column `order`.
std::vector<TrialRecord> read_trials(Database& database, std::int64_t tuning,
                                     std::string_view order = "rowid");

/// An earlier trial of the configuration keeps its place in the order and its `at_seconds`.
void write_trial(Database& database, std::int64_t tuning, const TrialRecord& trial);

}  // namespace autotune::cache
