// The winners and trials of a Store.
#include <set>
#include <tuple>

#include "cache/checksums.hpp"
#include "cache/rows.hpp"
#include "cache/store.hpp"

namespace autotune::cache {
namespace {

/// 0 if the key is not there.
std::int64_t find_tuning(Database& database, const TuningKey& key) {
  return database.integer(
      "SELECT id FROM tunings WHERE kernel = ? AND gpu = ? AND cc = ? AND sm_count = ? AND driver = ? AND "
      "problem = ? AND tag = ? AND meter = ?",
      key.kernel, key.gpu, key.cc, key.sm_count, key.driver, key.problem, key.tag, key.meter);
}

std::int64_t make_tuning(Database& database, const TuningKey& key) {
  if (const std::int64_t id = find_tuning(database, key)) return id;
  return database.integer("INSERT INTO tunings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                          key.kernel, key.gpu, key.cc, key.sm_count, key.driver, key.problem, key.tag,
                          key.meter);
}

template <class Value>
Query select_winners(Database& database, std::string_view column, const Value& value) {
  return database.query(fmt::format("SELECT {}, {}, {} FROM tunings JOIN winners ON tuning = id WHERE {} = ?",
                                    kTuningColumns.names, kWinnerColumns.names, winner_is_intact(), column),
                        value);
}

Query select_winners(Database& database, const TuningKey& key) {
  return select_winners(database, "id", find_tuning(database, key));
}

/// The keys of the winners that a read has met so far.
class SeenWinners {
 public:
  /// False if a winner with the same tuning, space and objective was added before.
  bool add(const WinnerRecord& record) {
    return keys_.emplace(record.key, record.space, record.objective).second;
  }

 private:
  std::set<std::tuple<TuningKey, std::string, std::string>> keys_;
};

}  // namespace

std::vector<WinnerRecord> Store::gather_winners(const std::function<Query(Database&)>& select) {
  std::vector<WinnerRecord> found;
  SeenWinners seen;
  std::set<std::string> damaged;
  read([&](Database& database) {
    for (Query row = select(database); row.next();) {
      WinnerRecord record = read_winner(row);
      if (row.integer() == 0)
        damaged.insert(record.key.kernel);
      else if (seen.add(record))
        found.push_back(std::move(record));
    }
    return false;
  });
  for (const std::string& kernel : damaged) drop_damaged_rows(kernel);
  return found;
}

std::vector<WinnerRecord> Store::winners_at(const TuningKey& key) {
  return gather_winners([&](Database& database) { return select_winners(database, key); });
}

std::vector<WinnerRecord> Store::winners(const std::string& kernel) {
  return gather_winners([&](Database& database) { return select_winners(database, "kernel", kernel); });
}

std::vector<WinnerRecord> Store::winners_in_class(const std::string& size_class) {
  return gather_winners(
      [&](Database& database) { return select_winners(database, "size_class", size_class); });
}

void Store::put_winner(const WinnerRecord& record) {
  write([record](Database& database) {
    database.run(
        "INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        make_tuning(database, record.key), record.name, record.config, record.time_ms, record.default_config,
        record.default_ms, record.reference, record.compiler, record.trials, record.seconds,
        static_cast<int>(record.coverage), static_cast<int>(record.under_load),
        static_cast<int>(record.throttled), record.created, record.size_class, record.space, record.objective,
        record.data, static_cast<int>(record.provisional));
    seal_new_winner(database);
  });
}

std::vector<TrialRecord> Store::trials(const TuningKey& key) {
  std::vector<TrialRecord> found;
  read([&](Database& database) {
    found.clear();  // Of a file that failed halfway.
    Query row = database.query(
        fmt::format("SELECT {} FROM measurements WHERE tuning = ? ORDER BY rowid", kTrialColumns.names),
        find_tuning(database, key));
    while (row.next()) found.push_back(read_trial(row));
    return !found.empty();
  });
  return found;
}

void Store::put_trial(const TuningKey& key, const TrialRecord& record) {
  write([key, record](Database& database) {
    database.run(
        "INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (tuning, config) "
        "DO UPDATE SET status = excluded.status, time_ms = excluded.time_ms, launches = excluded.launches, "
        "registers = excluded.registers, shared_bytes = excluded.shared_bytes, "
        "spill_bytes = excluded.spill_bytes, occupancy = excluded.occupancy, "
        "compile_ms = excluded.compile_ms, reason = excluded.reason, data = excluded.data, "
        "accident = excluded.accident",
        make_tuning(database, key), record.config, record.status, record.time_ms, record.launches,
        record.registers, record.shared_bytes, record.spill_bytes, record.occupancy, record.compile_ms,
        record.at_seconds, record.reason, record.data, static_cast<int>(record.accident));
  });
}

void Store::remove_trials(const TuningKey& key, std::vector<std::string> configs) {
  if (configs.empty()) return;
  write([key, configs = std::move(configs)](Database& database) {
    const std::int64_t tuning = find_tuning(database, key);
    for (const std::string& config : configs)
      database.run("DELETE FROM measurements WHERE tuning = ? AND config = ?", tuning, config);
  });
}

bool Store::keep_winner(const TuningKey& key) {
  if (layers_.empty()) return false;
  SeenWinners own;
  read_own([&](Database& database) {
    for (Query row = select_winners(database, key); row.next();)
      if (const WinnerRecord record = read_winner(row); row.integer() != 0) own.add(record);
    return false;
  });
  bool copied = false;
  for (const WinnerRecord& record : winners_at(key)) {
    if (!own.add(record)) continue;
    put_winner(record);
    copied = true;
  }
  if (copied) keep_trials(key);
  return copied;
}

void Store::keep_trials(const TuningKey& key) {
  const auto has_trials = [&](Database& database) {
    return database.integer("SELECT 1 FROM measurements WHERE tuning = ?", find_tuning(database, key)) != 0;
  };
  if (!left_to_shared(has_trials)) return;
  for (const TrialRecord& trial : trials(key)) put_trial(key, trial);
}

Claim Store::claim(const TuningKey& key) {
  return claim(KeyBuilder("tuning claim 2")
                   .add("kernel", key.kernel)
                   .add("gpu", key.gpu)
                   .add("cc", key.cc)
                   .add("sm_count", key.sm_count)
                   .add("driver", key.driver)
                   .add("problem", key.problem)
                   .add("tag", key.tag)
                   .add("meter", key.meter)
                   .finish());
}

}  // namespace autotune::cache
