#include "cache/schema.hpp"

#include <fmt/format.h>

#include <array>

#include "cache/binaries.hpp"
#include "cache/checks.hpp"

namespace autotune::cache {
namespace {

constexpr const char* kFormat1 = R"sql(
CREATE TABLE binaries (
  recipe TEXT NOT NULL, target TEXT NOT NULL, compiler TEXT NOT NULL,
  last_used INTEGER NOT NULL, checksum TEXT NOT NULL, report TEXT NOT NULL, image BLOB NOT NULL,
  PRIMARY KEY (recipe, target, compiler));

CREATE TABLE favoured_recipes (recipe TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE binaries_size (bytes INTEGER NOT NULL);
INSERT INTO binaries_size VALUES (0);
CREATE TRIGGER binary_added AFTER INSERT ON binaries BEGIN
  UPDATE binaries_size SET bytes = bytes + length(new.report) + length(new.image); END;
CREATE TRIGGER binary_removed AFTER DELETE ON binaries BEGIN
  UPDATE binaries_size SET bytes = bytes - length(old.report) - length(old.image); END;
CREATE TRIGGER binary_changed AFTER UPDATE OF report, image ON binaries BEGIN
  UPDATE binaries_size
  SET bytes = bytes + length(new.report) + length(new.image) - length(old.report) - length(old.image); END;

CREATE TABLE tunings (
  id INTEGER PRIMARY KEY,
  kernel TEXT NOT NULL, gpu TEXT NOT NULL, cc INTEGER NOT NULL, sm_count INTEGER NOT NULL,
  driver TEXT NOT NULL, problem TEXT NOT NULL,
  UNIQUE (kernel, gpu, cc, sm_count, driver, problem));

CREATE TABLE winners (
  tuning INTEGER PRIMARY KEY REFERENCES tunings, name TEXT NOT NULL,
  config TEXT NOT NULL, time_ms REAL NOT NULL, default_config TEXT NOT NULL, default_ms REAL,
  reference TEXT NOT NULL, compiler TEXT NOT NULL, trials INTEGER NOT NULL, seconds REAL NOT NULL,
  coverage INTEGER NOT NULL, under_load INTEGER NOT NULL, throttled INTEGER NOT NULL, created INTEGER NOT NULL,
  size_class TEXT NOT NULL);
CREATE INDEX winners_by_class ON winners (size_class);

CREATE TABLE trials (
  tuning INTEGER NOT NULL REFERENCES tunings, config TEXT NOT NULL, status TEXT NOT NULL, time_ms REAL,
  launches INTEGER NOT NULL, registers INTEGER NOT NULL, shared_bytes INTEGER NOT NULL,
  spill_bytes INTEGER NOT NULL, occupancy REAL NOT NULL, compile_ms REAL NOT NULL, at_seconds REAL NOT NULL,
  reason TEXT NOT NULL,
  UNIQUE (tuning, config));

CREATE TABLE kernels (kernel TEXT PRIMARY KEY, name TEXT NOT NULL, bundle BLOB NOT NULL);

CREATE TABLE requests (
  kernel TEXT NOT NULL REFERENCES kernels, problem TEXT NOT NULL, count INTEGER NOT NULL,
  last_asked INTEGER NOT NULL,
  PRIMARY KEY (kernel, problem));
)sql";

// SQLite cannot change a table's key, so tunings, winners and requests are copied into new tables.
constexpr const char* kFormat2 = R"sql(
CREATE TABLE checks (
  kernel TEXT NOT NULL, config TEXT NOT NULL, cc INTEGER NOT NULL, sm_count INTEGER NOT NULL,
  problem TEXT NOT NULL, layout TEXT NOT NULL, data TEXT NOT NULL, method TEXT NOT NULL,
  outcome TEXT NOT NULL, reason TEXT NOT NULL, created INTEGER NOT NULL, decided INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  PRIMARY KEY (kernel, config, cc, sm_count, problem, layout, data, method)) WITHOUT ROWID;
CREATE INDEX passed_probes ON checks (kernel, config) WHERE method = 'probe' AND outcome = 'passed';
CREATE INDEX checks_on_files ON checks (kernel, created, data) WHERE substr(data, 1, 5) = 'file:';

-- Format 1 took a worker that was killed, and a shortage of memory, for verdicts.
ALTER TABLE trials ADD COLUMN data TEXT NOT NULL DEFAULT '';
ALTER TABLE trials ADD COLUMN accident INTEGER NOT NULL DEFAULT 0;
UPDATE trials SET accident = 1
WHERE (status = 'crashed' AND (reason LIKE 'the worker died of signal 9 %' OR reason LIKE 'the worker died of signal 15 %'))
   OR (status = 'over_limit' AND instr(reason, 'CUDA_ERROR_OUT_OF_MEMORY'))
   OR (status = 'compile_error' AND instr(reason, 'atastrophic error: out of memory'));

-- A failure counts only where something worked, since otherwise the spec or the reference may be at fault.
-- Several tunings can fall on one key. The first row stays, and the order is that of CheckRow::absorb.
INSERT OR IGNORE INTO checks
SELECT kernel, config, cc, sm_count, problem, '', '', 'format-1', outcome, reason, 0, 0, 0
FROM tunings JOIN (
  SELECT tuning, config, 'passed' AS outcome, '' AS reason FROM trials WHERE status = 'ok'
  UNION ALL SELECT tuning, config, 'passed', '' FROM winners
  UNION ALL SELECT tuning, config, status, reason FROM trials
  WHERE status IN ('wrong_result', 'crashed') AND NOT accident
    AND tuning IN (SELECT tuning FROM trials WHERE status = 'ok' UNION SELECT tuning FROM winners)
) ON tuning = id
ORDER BY kernel, config, cc, sm_count, problem, outcome = 'wrong_result' DESC, outcome = 'crashed' DESC,
  reason DESC;
UPDATE checks SET checksum =
  row_checksum(kernel, config, cc, sm_count, problem, layout, data, method, outcome, reason, created, decided);

-- A check whose key is damaged is not found under its configuration, which shows only in this count.
CREATE TABLE check_counts (
  kernel TEXT NOT NULL, config TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (kernel, config)) WITHOUT ROWID;
INSERT INTO check_counts SELECT kernel, config, count(*) FROM checks GROUP BY kernel, config;
CREATE TRIGGER check_removed AFTER DELETE ON checks BEGIN
  UPDATE check_counts SET count = count - 1 WHERE (kernel, config) = (old.kernel, old.config); END;

ALTER TABLE trials ADD COLUMN uncertainty_ms REAL;
ALTER TABLE trials ADD COLUMN error REAL;
ALTER TABLE trials ADD COLUMN energy_mj REAL;
ALTER TABLE trials ADD COLUMN sustained_ms REAL;
ALTER TABLE trials ADD COLUMN ended REAL NOT NULL DEFAULT 0;
ALTER TABLE trials RENAME TO measurements;

CREATE TABLE new_tunings (
  id INTEGER PRIMARY KEY,
  kernel TEXT NOT NULL, gpu TEXT NOT NULL, cc INTEGER NOT NULL, sm_count INTEGER NOT NULL,
  driver TEXT NOT NULL, problem TEXT NOT NULL, tag TEXT NOT NULL, meter TEXT NOT NULL,
  UNIQUE (kernel, gpu, cc, sm_count, driver, problem, tag, meter));
INSERT INTO new_tunings SELECT *, '', 'cold' FROM tunings;
DROP TABLE tunings;
ALTER TABLE new_tunings RENAME TO tunings;

CREATE TABLE new_winners (
  tuning INTEGER NOT NULL REFERENCES tunings, name TEXT NOT NULL,
  config TEXT NOT NULL, time_ms REAL NOT NULL, default_config TEXT NOT NULL, default_ms REAL,
  reference TEXT NOT NULL, compiler TEXT NOT NULL, trials INTEGER NOT NULL, seconds REAL NOT NULL,
  coverage INTEGER NOT NULL, under_load INTEGER NOT NULL, throttled INTEGER NOT NULL, created INTEGER NOT NULL,
  size_class TEXT NOT NULL, space TEXT NOT NULL, objective TEXT NOT NULL, data TEXT NOT NULL,
  provisional INTEGER NOT NULL, shapes TEXT NOT NULL, loss REAL, memory_ms REAL, arithmetic_ms REAL,
  least_ms REAL, energy_mj REAL, sustained_ms REAL, checksum INTEGER NOT NULL,
  PRIMARY KEY (tuning, space, objective));
INSERT INTO new_winners
SELECT *, '', 'time', '', under_load, '', NULL, NULL, NULL, NULL, NULL, NULL, 0 FROM winners;
DROP TABLE winners;
ALTER TABLE new_winners RENAME TO winners;
UPDATE winners SET checksum = row_checksum(kernel, problem, tag, meter,
  name, config, time_ms, default_config, default_ms, reference, compiler, trials, seconds, coverage,
  under_load, throttled, created, size_class, space, objective, data, provisional, shapes, loss,
  memory_ms, arithmetic_ms, least_ms, energy_mj, sustained_ms)
FROM tunings WHERE id = tuning;
CREATE INDEX winners_by_class ON winners (size_class);

CREATE TABLE new_requests (
  kernel TEXT NOT NULL REFERENCES kernels, problem TEXT NOT NULL, count INTEGER NOT NULL,
  last_asked INTEGER NOT NULL, layout TEXT NOT NULL, tag TEXT NOT NULL, meter TEXT NOT NULL,
  objective TEXT NOT NULL,
  PRIMARY KEY (kernel, problem, layout, tag, meter, objective));
INSERT INTO new_requests SELECT *, '', '', 'cold', 'time' FROM requests;
DROP TABLE requests;
ALTER TABLE new_requests RENAME TO requests;

CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);
CREATE TRIGGER winner_added AFTER INSERT ON winners BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER check_added AFTER INSERT ON checks BEGIN
  UPDATE revision SET number = number + 1;
  INSERT INTO check_counts VALUES (new.kernel, new.config, 1) ON CONFLICT DO UPDATE SET count = count + 1; END;
)sql";

}  // namespace

std::span<const char* const> migrations() {
  static constexpr std::array kScripts{kFormat1, kFormat2};
  return kScripts;
}

std::size_t format_of(Database& database, std::size_t newest) {
  // The usual case, by the cheapest means: it is on the path to an application's first launch.
  if (database.integer("PRAGMA user_version") == static_cast<std::int64_t>(newest) &&
      database.integer("PRAGMA application_id") == kApplicationId)
    return newest;
  // One statement, so that all three come from one state of a file that others may be creating.
  Query row = database.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
      " FROM pragma_application_id, pragma_user_version");
  row.next();
  const std::int64_t owner = row.integer();
  const auto format = static_cast<std::size_t>(row.integer());
  const bool empty = owner == 0 && format == 0 && row.integer() == 0;
  if (!empty && owner != kApplicationId) throw DatabaseError("it is another program's database");
  if (!empty && format == 0)
    throw DatabaseError("its format's number is lost", DatabaseError::Cause::damaged);
  if (format > newest)
    throw DatabaseError(
        fmt::format("it has format {}, from a newer autotune; this one reads up to {}", format, newest));
  return format;
}

void migrate(Database& database, std::span<const char* const> scripts) {
  if (format_of(database, scripts.size()) == scripts.size()) return;
  database.transaction([&] {
    // Another process may have migrated while this one waited for the lock.
    for (const char* script : scripts.subspan(format_of(database, scripts.size())))
      database.run_script(script);
    database.run_script(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, scripts.size()));
  });
}

std::vector<std::string> faults_of(Database& database) {
  std::vector<std::string> found;
  try {
    const std::size_t format = format_of(database, migrations().size());
    for (Query row = database.query("PRAGMA integrity_check(10)"); row.next();)
      if (std::string text = row.text(); text != "ok") found.push_back(std::move(text));
    if (!found.empty() || format < migrations().size()) return found;
    for (const auto& [table, columns] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
             {"tunings", kTuningColumns},
             {"winners", kWinnerColumns},
             {"winners", "checksum"},
             {"measurements", kTrialColumns},
             {"checks", kCheckColumns},
             {"checks", "checksum"},
             {"kernels", "kernel, name, bundle"},
             {"requests", "kernel, problem, count, last_asked, layout, tag, meter, objective"},
             {"favoured_recipes", "recipe"},
             {"binaries_size", "bytes"},
             {"revision", "number"}})
      database.run(fmt::format("SELECT {} FROM {} LIMIT 0", columns, table));
    database.run(fmt::format("{} LIMIT 0", BinaryRow::kSelect));
    // A trigger is compiled only with a statement that fires it.
    for (const char* statement :
         {"INSERT INTO winners DEFAULT VALUES", "INSERT INTO checks DEFAULT VALUES", "DELETE FROM checks",
          "INSERT INTO binaries DEFAULT VALUES", "DELETE FROM binaries", "UPDATE binaries SET image = ''"})
      database.run(fmt::format("EXPLAIN {}", statement));
    Query row = database.query(
        "SELECT count(*) || ' of the ' || \"table\" || ' refer to missing ' || parent "
        "FROM pragma_foreign_key_check GROUP BY \"table\", parent");
    while (row.next()) found.push_back(row.text());
  } catch (const DatabaseError& error) {
    if (error.cause != DatabaseError::Cause::damaged) throw;
    found.emplace_back(error.what());
  }
  return found;
}

}  // namespace autotune::cache
