// The winners and trials of a Store.
#include <set>

#include "cache/rows.hpp"
#include "cache/store.hpp"

namespace autotune::cache {
namespace {

/// 0 if the key is not there.
std::int64_t find_tuning(Database& database, const TuningKey& key) {
  return database.integer(
      "SELECT id FROM tunings WHERE kernel = ? AND gpu = ? AND cc = ? AND sm_count = ? AND driver = ? AND "
      "problem = ?",
      key.kernel, key.gpu, key.cc, key.sm_count, key.driver, key.problem);
}

std::int64_t make_tuning(Database& database, const TuningKey& key) {
  if (const std::int64_t id = find_tuning(database, key)) return id;
  return database.integer("INSERT INTO tunings VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id", key.kernel,
                          key.gpu, key.cc, key.sm_count, key.driver, key.problem);
}

template <class Value>
std::vector<WinnerRecord> select_winners(Database& database, std::string_view column, const Value& value) {
  Query row =
      database.query(fmt::format("SELECT {}, {} FROM tunings JOIN winners ON tuning = id WHERE {} = ?",
                                 kTuningColumns.names, kWinnerColumns.names, column),
                     value);
  std::vector<WinnerRecord> winners;
  while (row.next()) winners.push_back(read_winner(row));
  return winners;
}

bool has_rows(Database& database, std::string_view table, const TuningKey& key) {
  return database.integer(fmt::format("SELECT 1 FROM {} WHERE tuning = ?", table),
                          find_tuning(database, key)) != 0;
}

}  // namespace

std::optional<WinnerRecord> Store::winner(const TuningKey& key) {
  std::optional<WinnerRecord> found;
  read([&](Database& database) {
    for (WinnerRecord& record : select_winners(database, "id", find_tuning(database, key)))
      found = std::move(record);
    return found.has_value();
  });
  return found;
}

std::vector<WinnerRecord> Store::winners_where(std::string_view column, const std::string& value) {
  std::vector<WinnerRecord> found;
  std::set<TuningKey> seen;
  read([&](Database& database) {
    for (WinnerRecord& record : select_winners(database, column, value))
      if (seen.insert(record.key).second) found.push_back(std::move(record));
    return false;
  });
  return found;
}

std::vector<WinnerRecord> Store::winners(const std::string& kernel) {
  return winners_where("kernel", kernel);
}

std::vector<WinnerRecord> Store::winners_in_class(const std::string& size_class) {
  return winners_where("size_class", size_class);
}

void Store::put_winner(const WinnerRecord& record) {
  write([record](Database& database) {
    database.run("INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 make_tuning(database, record.key), record.name, record.config, record.time_ms,
                 record.default_config, record.default_ms, record.reference, record.compiler, record.trials,
                 record.seconds, static_cast<int>(record.coverage), static_cast<int>(record.under_load),
                 static_cast<int>(record.throttled), record.created, record.size_class);
  });
}

std::vector<TrialRecord> Store::trials(const TuningKey& key) {
  std::vector<TrialRecord> found;
  read([&](Database& database) {
    found.clear();  // Of a file that failed halfway.
    Query row = database.query(
        fmt::format("SELECT {} FROM trials WHERE tuning = ? ORDER BY rowid", kTrialColumns.names),
        find_tuning(database, key));
    while (row.next()) found.push_back(read_trial(row));
    return !found.empty();
  });
  return found;
}

void Store::put_trial(const TuningKey& key, const TrialRecord& record) {
  write([key, record](Database& database) {
    database.run(
        "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (tuning, config) "
        "DO UPDATE SET status = excluded.status, time_ms = excluded.time_ms, launches = excluded.launches, "
        "reason = excluded.reason",
        make_tuning(database, key), record.config, record.status, record.time_ms, record.launches,
        record.registers, record.shared_bytes, record.spill_bytes, record.occupancy, record.compile_ms,
        record.at_seconds, record.reason);
    // A launch reads no trials where there is a winner, so one that has since proved unsound must go.
    if (record.status == "wrong_result" || record.status == "crashed")
      database.run("DELETE FROM winners WHERE tuning = ? AND config = ?", find_tuning(database, key),
                   record.config);
  });
}

bool Store::keep_winner(const TuningKey& key) {
  if (!left_to_shared([&](Database& database) { return has_rows(database, "winners", key); })) return false;
  const std::optional<WinnerRecord> record = winner(key);
  if (!record) return false;
  put_winner(*record);
  keep_trials(key);
  return true;
}

void Store::keep_trials(const TuningKey& key) {
  if (!left_to_shared([&](Database& database) { return has_rows(database, "trials", key); })) return;
  for (const TrialRecord& trial : trials(key)) put_trial(key, trial);
}

Claim Store::claim(const TuningKey& key) {
  return claim(KeyBuilder("tuning claim 1")
                   .add("kernel", key.kernel)
                   .add("gpu", key.gpu)
                   .add("cc", key.cc)
                   .add("sm_count", key.sm_count)
                   .add("driver", key.driver)
                   .add("problem", key.problem)
                   .finish());
}

void Store::clear_trials(const TuningKey& key) {
  write([key](Database& database) {
    database.run("DELETE FROM trials WHERE tuning = ?", find_tuning(database, key));
  });
}

}  // namespace autotune::cache
