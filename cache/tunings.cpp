// The winners and trials of a Store.
#include <algorithm>
#include <set>
#include <tuple>

#include "cache/rows.hpp"
#include "cache/tables.hpp"

namespace autotune::cache {
namespace {

Query winners_of(Database& database, const TuningKey& key) {
  return database.query(select_winners("id = ?"), find_tuning(database, key));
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
      auto [record, intact] = read_winner(row);
      if (!intact)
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
    found = read_trials(database, find_tuning(database, key));
    return !found.empty();
  };
  layers.read_first(look, options);
  return found;
}

}  // namespace

std::vector<WinnerRecord> WinnerTable::at(const TuningKey& key) {
  return gather_winners(layers, {"the winner of " + tuning_text(key)},
                        [&](Database& database) { return winners_of(database, key); });
}

std::vector<WinnerRecord> WinnerTable::of_kernel(const std::string& kernel) {
  return gather_winners(
      layers, {fmt::format("the winners of kernel {} at any size", short_digest(kernel))},
      [&](Database& database) { return database.query(select_winners("kernel = ?"), kernel); });
}

std::vector<WinnerRecord> WinnerTable::in_class(const std::string& size_class) {
  return gather_winners(
      layers, {fmt::format("the winners of the class of sizes {}", short_digest(size_class))},
      [&](Database& database) { return database.query(select_winners("size_class = ?"), size_class); });
}

void WinnerTable::put(const WinnerRecord& record) {
  layers.write(
      [record](Database& database) { write_winner(database, make_tuning(database, record.key), record); });
}

void WinnerTable::renew(const WinnerRecord& record) {
  layers.write_quietly([&](Database& database) {
    const std::int64_t tuning = find_tuning(database, record.key);
    database.run(
        "UPDATE measurements SET ended = ?1 WHERE tuning = ?2 AND "
        "ended = (SELECT max(ended) FROM measurements WHERE tuning = ?2)",
        Seconds(std::chrono::system_clock::now().time_since_epoch()).count(), tuning);
    std::optional<WinnerRecord> stored;
    for (Query row = winners_of(database, record.key); row.next();)
      if (auto [winner, intact] = read_winner(row); intact && identity_of(winner) == identity_of(record))
        stored = std::move(winner);
    if (!stored || std::exchange(stored->roofline, record.roofline) == record.roofline) return;
    write_winner(database, tuning, *stored);
  });
}

std::vector<TrialRecord> TrialTable::at(const TuningKey& key) {
  return find_trials(layers, key, {"the trials of " + tuning_text(key)});
}

void TrialTable::put(const TuningKey& key, const TrialRecord& record) {
  layers.write(
      [key, record](Database& database) { write_trial(database, make_tuning(database, key), record); });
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
  const auto select = [&](Database& database) { return winners_of(database, key); };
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
