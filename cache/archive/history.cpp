#include "cache/archive/history.hpp"

#include <fmt/format.h>

#include <fstream>

#include "cache/archive/reader.hpp"
#include "cache/checksums.hpp"
#include "cache/rows.hpp"

namespace autotune::cache {
namespace {

std::vector<TrialRecord> trials_of_tuning(Database& database, std::int64_t id) {
  Query row = database.query(
      fmt::format("SELECT {} FROM measurements WHERE tuning = ? ORDER BY at_seconds", kTrialColumns.names),
      id);
  std::vector<TrialRecord> trials;
  while (row.next()) trials.push_back(read_trial(row));
  return trials;
}

}  // namespace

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
          .name = row.text(), .winner = read_winner(row), .trials = trials_of_tuning(database, id)};
      tuning.key = tuning.winner->key;
      if (!won) tuning.winner.reset();
      if (won || !tuning.trials.empty()) visit(tuning);
    }
  } catch (const DatabaseError& error) {
    fail_file("read", file, error);
  }
}

bool is_database(const fs::path& file) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::error_code ignored;
  std::string start(kMagic.size(), '\0');
  if (fs::is_regular_file(file, ignored)) std::ifstream(file).read(start.data(), std::ssize(start));
  return start == kMagic;
}

}  // namespace autotune::cache
