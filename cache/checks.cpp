// The checks of a Store: what is known about whether a configuration gives right results.
#include "cache/checks.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "cache/checksums.hpp"
#include "cache/tables.hpp"

namespace autotune::cache {
namespace {

/// The fields that make up a check's key, in the order of their columns.
auto key_fields(auto& check) {
  return std::tie(check.kernel, check.config, check.cc, check.sm_count, check.problem, check.layout,
                  check.data, check.method);
}

/// All fields, in the order of kCheckColumns.
auto check_fields(auto& check) {
  return std::tuple_cat(key_fields(check.record), std::tie(check.record.outcome, check.record.reason,
                                                           check.record.created, check.decided));
}

using CheckKey =
    std::tuple<std::string, std::string, int, int, std::string, std::string, std::string, std::string>;
using ChecksByKey = std::map<CheckKey, CheckRow>;

/// Of two checks with one key, the outcome of the one with the greater precedence stays.
auto precedence(const CheckRow& check) {
  const CheckRecord& record = check.record;
  const int severity = record.outcome == "wrong_result" ? 2 : record.outcome == "crashed" ? 1 : 0;
  return std::tuple(severity, check.decided, std::string_view(record.outcome),
                    std::string_view(record.reason));
}

template <class... Values>
Query select_checks(Database& database, std::string_view condition, const Values&... values) {
  return database.query(fmt::format("SELECT {}, {} FROM checks WHERE {} ORDER BY kernel, config",
                                    kCheckColumns, check_is_intact(), condition),
                        values...);
}

/// The checks of one configuration, as they are read.
struct ConfigChecks {
  std::string kernel;
  std::string config;
  std::int64_t expected = 0;
  std::int64_t found = 0;
  std::vector<CheckRow> intact;

  /// Gives `visit` the intact checks, and returns how many are damaged or missing. If any is, it may have
  /// been a failure, so the passes are left out.
  std::int64_t hand_over(const std::function<void(CheckRow&)>& visit) {
    const std::int64_t lost = std::max(expected, found) - std::ssize(intact);
    for (CheckRow& check : intact)
      if (lost == 0 || check.record.outcome != "passed") visit(check);
    return lost;
  }
};

/// As `visit_checks`, for `rows` that have all the checks of each of their configurations.
std::int64_t visit_rows(Database& database, Query rows, const std::function<void(CheckRow&)>& visit) {
  std::int64_t damaged = 0;
  ConfigChecks current;
  while (rows.next()) {
    CheckRow check;
    rows.read(check_fields(check));
    const CheckRecord& record = check.record;
    if (current.found == 0 || record.kernel != current.kernel || record.config != current.config) {
      damaged += current.hand_over(visit);
      current = {record.kernel, record.config,
                 database.integer("SELECT count FROM check_counts WHERE (kernel, config) = (?, ?)",
                                  record.kernel, record.config)};
    }
    ++current.found;
    if (rows.integer() != 0) current.intact.push_back(std::move(check));
  }
  return damaged + current.hand_over(visit);
}

/// Adds `check` to `known` as `add_check` would to a file, and returns whether anything changed.
bool gather(ChecksByKey& known, const CheckRow& check) {
  const auto [place, added] = known.try_emplace(key_fields(check.record), check);
  return added || place->second.absorb(check);
}

}  // namespace

bool CheckRow::absorb(const CheckRow& other) {
  const bool prevails = precedence(other) > precedence(*this);
  const bool later = other.record.created > record.created;
  const std::int64_t created = std::max(record.created, other.record.created);
  if (prevails) *this = other;
  record.created = created;
  return prevails || later;
}

bool add_check(Database& database, const CheckRow& check) {
  std::optional<CheckRow> stored;
  bool damaged = false;
  if (Query row = select_checks(
          database,
          "(kernel, config, cc, sm_count, problem, layout, data, method) = (?, ?, ?, ?, ?, ?, ?, ?)",
          key_fields(check.record));
      row.next()) {
    row.read(check_fields(stored.emplace()));
    damaged = row.integer() == 0;
  }
  if (damaged) {
    stored.reset();
    remove_damaged_rows(database, check.record.kernel);
  }
  if (stored && !stored->absorb(check)) return false;
  database.run(
      "INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
      "row_checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12))",
      check_fields(stored ? std::as_const(*stored) : check));
  return true;
}

std::int64_t visit_checks(Database& database, const std::optional<std::string>& kernel,
                          const std::function<void(CheckRow&)>& visit) {
  return visit_rows(database,
                    kernel ? select_checks(database, "kernel = ?", *kernel) : select_checks(database, "TRUE"),
                    visit);
}

void CheckTable::put(std::vector<CheckRecord> records) {
  if (records.empty()) return;
  layers.write([records = std::move(records)](Database& database) {
    for (const CheckRecord& record : records) add_check(database, {record, record.created});
  });
}

std::vector<CheckRecord> CheckTable::of_config(const std::string& kernel, const std::string& config) {
  ChecksByKey known;
  std::int64_t damaged = 0;
  const auto look = [&](Database& database) {
    bool has_any = false;
    damaged += visit_rows(database, select_checks(database, "kernel = ? AND config = ?", kernel, config),
                          [&](const CheckRow& check) {
                            gather(known, check);
                            has_any = true;
                          });
    return has_any;
  };
  layers.read_all(look, {fmt::format("the checks of {} of kernel {}", config, short_digest(kernel))});
  if (damaged > 0) layers.drop_damaged_rows(kernel);
  return mapped(known, [](auto& entry) { return std::move(entry.second.record); });
}

std::vector<std::string> CheckTable::probed_configs(const std::string& kernel) {
  std::set<std::string> found;
  layers.read_all([&](Database& database) {
    // Each query seeks the next configuration in the index, and so skips the other probes of the last one.
    for (std::string from;; from += '\0') {
      Query row = database.query(
          "SELECT config FROM checks INDEXED BY passed_probes WHERE kernel = ? AND config >= ? "
          "AND method = 'probe' AND outcome = 'passed' ORDER BY config LIMIT 1",
          kernel, from);
      if (!row.next()) return false;
      std::string config = row.text();
      if (config < from)
        throw DatabaseError("its index of probes is malformed", DatabaseError::Cause::damaged);
      found.insert(from = std::move(config));
    }
  });
  return {found.begin(), found.end()};
}

std::string CheckTable::latest_file_data(const std::string& kernel) {
  std::pair<std::int64_t, std::string> latest{INT64_MIN, ""};
  layers.read_all([&](Database& database) {
    Query row = database.query(
        "SELECT created, data FROM checks INDEXED BY checks_on_files WHERE kernel = ? "
        "AND substr(data, 1, 5) = 'file:' ORDER BY created DESC, data DESC LIMIT 1",
        kernel);
    if (row.next()) latest = std::max(latest, {row.integer(), row.text()});
    return false;
  });
  return latest.second;
}

void CheckTable::copy_from_shared(const std::string& kernel) {
  if (!layers.has_shared()) return;
  ChecksByKey known;
  std::vector<CheckRow> lacking;
  for (const auto from : {ReadOptions::From::own, ReadOptions::From::shared}) {
    const auto look = [&](Database& database) {
      visit_checks(database, kernel, [&](CheckRow& check) {
        if (gather(known, check) && from == ReadOptions::From::shared) lacking.push_back(std::move(check));
      });
      return true;
    };
    layers.read_all(look, {.from = from});
  }
  if (lacking.empty()) return;
  layers.write([lacking = std::move(lacking)](Database& database) {
    for (const CheckRow& check : lacking) add_check(database, check);
  });
}

}  // namespace autotune::cache
