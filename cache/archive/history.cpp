#include "cache/archive/history.hpp"

#include <fmt/format.h>

#include "cache/archive/reader.hpp"
#include "cache/checksums.hpp"
#include "cache/rows.hpp"

namespace autotune::cache {
namespace {

std::string constants_of(Database& database, const std::string& kernel) {
  Query row = database.query(
      "SELECT json_extract(CAST(bundle AS TEXT), '$.constants') FROM kernels "
      "WHERE kernel = ? AND json_valid(CAST(bundle AS TEXT))",
      kernel);
  return row.next() ? row.text() : "";
}

}  // namespace

void read_tunings(const fs::path& file, const std::function<void(const StoredTuning&)>& visit) {
  try {
    Reader reader(file);
    reader.let_writers_on();
    Database& database = reader.database();
    // Ordering by length first puts n=512 before n=1024.
    Query row = database.query(fmt::format(
        "SELECT id, coalesce(name, (SELECT name FROM kernels WHERE kernels.kernel = tunings.kernel), kernel) "
        "AS title, {}, {}, tuning IS NOT NULL FROM tunings LEFT JOIN winners ON tuning = id "
        "AND winners.rowid = (SELECT rowid FROM winners AS other WHERE tuning = id AND objective = "
        "winners.objective AND {} "
        "ORDER BY created DESC, space LIMIT 1) "
        "ORDER BY title, kernel, length(problem), problem, gpu, driver, tag, meter, objective",
        kTuningColumns, kWinnerColumns, winner_is_intact()));
    std::string kernel, constants;
    while (row.next()) {
      const std::int64_t id = row.integer();
      std::string name = row.text();
      const auto [winner, won] = read_winner(row);
      if (std::exchange(kernel, winner.key.kernel) != winner.key.kernel)
        constants = constants_of(database, kernel);
      const StoredTuning tuning{winner.key, std::move(name), won ? std::optional(winner) : std::nullopt,
                                read_trials(database, id, "at_seconds"), constants};
      if (won || !tuning.trials.empty()) visit(tuning);
    }
  } catch (const DatabaseError& error) {
    fail_file("read", file, error);
  }
}

}  // namespace autotune::cache
