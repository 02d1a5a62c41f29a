#include "cache/former.hpp"

#include <fmt/format.h>

#include "cache/checks.hpp"
#include "cache/checksums.hpp"
#include "cache/merge.hpp"

namespace autotune::cache {
namespace {

bool has_any_row(Database& database, const std::string& kernel) {
  return database.integer(
             "SELECT 1 FROM kernels WHERE kernel = ?1 UNION ALL SELECT 1 FROM tunings WHERE kernel = ?1 "
             "UNION ALL SELECT 1 FROM checks WHERE kernel = ?1 UNION ALL SELECT 1 FROM requests WHERE kernel "
             "= ?1",
             kernel) != 0;
}

/// Gives the tuning `into` the winners and measurements of `from` that it lacks, and removes `from`.
void fold_tuning(Database& database, std::int64_t from, std::int64_t into) {
  for (const std::string_view table : {"winners", "measurements"}) {
    database.run(fmt::format("UPDATE OR IGNORE {} SET tuning = ? WHERE tuning = ?", table), into, from);
    database.run(fmt::format("DELETE FROM {} WHERE tuning = ?", table), from);
  }
  database.run("DELETE FROM tunings WHERE id = ?", from);
}

void move_tunings(Database& database, const KernelRecord& record) {
  database.run(
      "UPDATE OR IGNORE winners SET space = ? WHERE space = '' AND tuning IN (SELECT id FROM tunings WHERE "
      "kernel = ?)",
      record.space, record.former);
  database.run("UPDATE OR IGNORE tunings SET kernel = ? WHERE kernel = ?", record.kernel, record.former);
  // The tunings that are left could not move, because the new digest has them too.
  std::vector<std::pair<std::int64_t, std::int64_t>> twins;
  for (Query row = database.query(
           "SELECT former.id, twin.id FROM tunings AS former JOIN tunings AS twin USING (gpu, cc, sm_count, "
           "driver, problem, tag, meter) WHERE former.kernel = ? AND twin.kernel = ?",
           record.former, record.kernel);
       row.next();) {
    const std::int64_t from = row.integer();
    twins.emplace_back(from, row.integer());
  }
  for (const auto& [from, into] : twins) fold_tuning(database, from, into);
}

void move_checks(Database& database, const KernelRecord& record) {
  std::vector<CheckRow> checks;
  visit_checks(database, record.former, [&](CheckRow& check) { checks.push_back(std::move(check)); });
  for (CheckRow& check : checks) {
    check.record.kernel = record.kernel;
    add_check(database, check);
  }
  database.run("DELETE FROM checks WHERE kernel = ?", record.former);
}

}  // namespace

void move_former_rows(Database& database, const KernelRecord& record) {
  if (record.former.empty() || record.former == record.kernel || !has_any_row(database, record.former))
    return;
  for (const std::string& kernel : {record.former, record.kernel}) remove_damaged_rows(database, kernel);
  move_tunings(database, record);
  set_checksums_of_winners(database, record.kernel);
  move_checks(database, record);
  merge_requests(database, record.former, database, record.kernel);
  database.run("DELETE FROM requests WHERE kernel = ?", record.former);
  database.run("DELETE FROM kernels WHERE kernel = ?", record.former);
}

}  // namespace autotune::cache
