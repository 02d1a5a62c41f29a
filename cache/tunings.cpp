// The winners and trials of a Store.
#include <algorithm>
#include <set>
#include <tuple>

#include "cache/checksums.hpp"
#include "cache/rows.hpp"
#include "cache/tables.hpp"

namespace autotune::cache {
namespace {

/// The id of the tuning, or 0 if it is not there.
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

/// How the log names a tuning.
std::string tuning_text(const TuningKey& key) {
  return fmt::format("kernel {} at {} on {}", short_digest(key.kernel), key.problem, key.gpu);
}

/// No two winners in one file have the same.
std::tuple<TuningKey, std::string, std::string> identity_of(const WinnerRecord& winner) {
  return {winner.key, winner.space, winner.objective};
}

/// The intact winners that `select` finds in each layer, less those that an earlier layer has too.
std::vector<WinnerRecord> gather_winners(Layers& layers, const ReadOptions& options,
                                         const std::function<Query(Database&)>& select) {
  std::vector<WinnerRecord> found;
  std::set<decltype(identity_of({}))> seen;
  std::set<std::string> damaged;
  const auto look = [&](Database& database) {
    const std::size_t before = found.size();
    for (Query row = select(database); row.next();) {
      WinnerRecord record = read_winner(row);
      if (row.integer() == 0)
        damaged.insert(record.key.kernel);
      else if (seen.insert(identity_of(record)).second)
        found.push_back(std::move(record));
    }
    return found.size() > before;
  };
  layers.read_all(look, options);
  for (const std::string& kernel : damaged) layers.drop_damaged_rows(kernel);
  return found;
}

std::vector<TrialRecord> find_trials(Layers& layers, const TuningKey& key, const ReadOptions& options) {
  std::vector<TrialRecord> found;
  const auto look = [&](Database& database) {
    found = read_trials(database, find_tuning(database, key), "rowid");
    return !found.empty();
  };
  layers.read_first(look, options);
  return found;
}

}  // namespace

std::vector<WinnerRecord> WinnerTable::at(const TuningKey& key) {
  return gather_winners(layers, {"the winner of " + tuning_text(key)},
                        [&](Database& database) { return select_winners(database, key); });
}

std::vector<WinnerRecord> WinnerTable::of_kernel(const std::string& kernel) {
  return gather_winners(layers, {fmt::format("the winners of kernel {} at any size", short_digest(kernel))},
                        [&](Database& database) { return select_winners(database, "kernel", kernel); });
}

std::vector<WinnerRecord> WinnerTable::in_class(const std::string& size_class) {
  return gather_winners(
      layers, {fmt::format("the winners of the class of sizes {}", short_digest(size_class))},
      [&](Database& database) { return select_winners(database, "size_class", size_class); });
}

void WinnerTable::put(const WinnerRecord& record) {
  layers.write([record](Database& database) {
    database.run(
        "INSERT OR REPLACE INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        make_tuning(database, record.key), record.name, record.config, record.time_ms, record.default_config,
        record.default_ms, record.reference, record.compiler, record.trials, record.seconds,
        static_cast<int>(record.coverage), static_cast<int>(record.under_load),
        static_cast<int>(record.throttled), record.created, record.size_class, record.space, record.objective,
        record.data, static_cast<int>(record.provisional));
    set_checksum_of_new_winner(database);
  });
}

std::vector<TrialRecord> TrialTable::at(const TuningKey& key) {
  return find_trials(layers, key, {"the trials of " + tuning_text(key)});
}

void TrialTable::put(const TuningKey& key, const TrialRecord& record) {
  layers.write([key, record](Database& database) {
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

void TrialTable::remove(const TuningKey& key, std::vector<std::string> configs) {
  if (configs.empty()) return;
  layers.write([key, configs = std::move(configs)](Database& database) {
    const std::int64_t tuning = find_tuning(database, key);
    for (const std::string& config : configs)
      database.run("DELETE FROM measurements WHERE tuning = ? AND config = ?", tuning, config);
  });
}

bool WinnerTable::copy_from_shared(const TuningKey& key) {
  if (!layers.has_shared()) return false;
  const auto select = [&](Database& database) { return select_winners(database, key); };
  const std::vector<WinnerRecord> own = gather_winners(layers, {.from = ReadOptions::From::own}, select);
  bool copied = false;
  for (const WinnerRecord& record : gather_winners(layers, {.from = ReadOptions::From::shared}, select)) {
    if (std::ranges::count(own, identity_of(record), identity_of) > 0) continue;
    put(record);
    copied = true;
  }
  if (copied) TrialTable{layers}.copy_from_shared(key);
  return copied;
}

void TrialTable::copy_from_shared(const TuningKey& key) {
  if (!layers.has_shared() || !find_trials(layers, key, {.from = ReadOptions::From::own}).empty()) return;
  for (const TrialRecord& trial : find_trials(layers, key, {})) put(key, trial);
}

Claim WinnerTable::claim(const TuningKey& key) {
  return layers.claim(KeyBuilder("tuning claim 2")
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
