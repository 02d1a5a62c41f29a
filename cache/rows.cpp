#include "cache/rows.hpp"

#include <fmt/format.h>

#include "cache/checksums.hpp"

namespace autotune::cache {

std::int64_t find_tuning(Database& database, const TuningKey& key) {
  return database.integer(
      fmt::format("SELECT id FROM tunings WHERE ({}) = (?, ?, ?, ?, ?, ?, ?, ?)", kTuningColumns),
      tuning_fields(key));
}

std::int64_t make_tuning(Database& database, const TuningKey& key) {
  if (const std::int64_t id = find_tuning(database, key)) return id;
  database.run("INSERT INTO tunings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", tuning_fields(key));
  return database.integer("SELECT last_insert_rowid()");
}

std::string select_winners(std::string_view condition) {
  return fmt::format("SELECT {}, {}, {} FROM tunings JOIN winners ON tuning = id WHERE {}", kTuningColumns,
                     kWinnerColumns, winner_is_intact(), condition);
}

WinnerRow read_winner(Query& row) {
  WinnerRow winner;
  row.read(tuning_fields(winner.record.key));
  row.read(winner_fields(winner.record));
  winner.intact = row.integer() != 0;
  return winner;
}

void write_winner(Database& database, std::int64_t tuning, const WinnerRecord& winner) {
  database.run(
      "INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
      "?, ?, ?, ?, ?, 0)",
      tuning, winner_fields(winner));
  set_checksum_of_new_winner(database);
}

std::vector<TrialRecord> read_trials(Database& database, std::int64_t tuning, std::string_view order) {
  Query row = database.query(
      fmt::format("SELECT {} FROM measurements WHERE tuning = ? ORDER BY {}", kTrialColumns, order), tuning);
  std::vector<TrialRecord> trials;
  while (row.next()) row.read(trial_fields(trials.emplace_back()));
  return trials;
}

void write_trial(Database& database, std::int64_t tuning, const TrialRecord& trial) {
  database.run(
      "INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT (tuning, config) "
      "DO UPDATE SET status = excluded.status, time_ms = excluded.time_ms, launches = excluded.launches, "
      "registers = excluded.registers, shared_bytes = excluded.shared_bytes, "
      "spill_bytes = excluded.spill_bytes, occupancy = excluded.occupancy, "
      "compile_ms = excluded.compile_ms, reason = excluded.reason, data = excluded.data, "
      "accident = excluded.accident, uncertainty_ms = excluded.uncertainty_ms, error = excluded.error, "
      "energy_mj = excluded.energy_mj, sustained_ms = excluded.sustained_ms, ended = excluded.ended",
      tuning, trial_fields(trial));
}

}  // namespace autotune::cache
