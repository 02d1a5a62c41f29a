#include "cache/archive/history.hpp"

#include <fmt/format.h>

#include "cache/archive/reader.hpp"
#include "cache/checksums.hpp"
#include "cache/rows.hpp"

namespace autotune::cache {

void read_tunings(const fs::path& file, const std::function<void(const StoredTuning&)>& visit) {
  try {
    Reader reader(file);
    reader.let_writers_on();
    Database& database = reader.database();
    // Ordering by length first puts n=512 before n=1024.
    Query row = database.query(fmt::format(
        "SELECT id, tuning IS NOT NULL, coalesce(name, (SELECT name FROM kernels WHERE kernels.kernel = "
        "tunings.kernel), kernel) AS title, {}, {} FROM tunings LEFT JOIN winners ON tuning = id "
        "AND winners.rowid = (SELECT rowid FROM winners WHERE tuning = id AND {} "
        "ORDER BY created DESC, space, objective LIMIT 1) "
        "ORDER BY title, kernel, length(problem), problem, gpu, driver, tag, meter",
        kTuningColumns.names, kWinnerColumns.names, winner_is_intact()));
    while (row.next()) {
      const std::int64_t id = row.integer();
      const bool won = row.integer() != 0;
      StoredTuning tuning{
          .name = row.text(), .winner = read_winner(row), .trials = read_trials(database, id, "at_seconds")};
      tuning.key = tuning.winner->key;
      if (!won) tuning.winner.reset();
      if (won || !tuning.trials.empty()) visit(tuning);
    }
  } catch (const DatabaseError& error) {
    fail_file("read", file, error);
  }
}

}  // namespace autotune::cache
