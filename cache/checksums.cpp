#include "cache/checksums.hpp"

#include <fmt/format.h>

#include "cache/checks.hpp"

namespace autotune::cache {
namespace {

std::string winner_checksum() {
  return fmt::format("row_checksum(kernel, problem, tag, meter, {})", kWinnerColumns);
}

std::string set_checksums_where(std::string_view condition) {
  return fmt::format("UPDATE winners SET checksum = (SELECT {} FROM tunings WHERE id = tuning) WHERE {}",
                     winner_checksum(), condition);
}

}  // namespace

std::string winner_is_intact() { return "checksum IS " + winner_checksum(); }

std::string check_is_intact() { return fmt::format("checksum IS row_checksum({})", kCheckColumns); }

void set_checksum_of_new_winner(Database& database) {
  database.run(set_checksums_where("rowid = last_insert_rowid()"));
}

void set_checksums_of_winners(Database& database, const std::string& kernel) {
  database.run(set_checksums_where("tuning IN (SELECT id FROM tunings WHERE kernel = ?)"), kernel);
}

std::vector<std::string> damaged_rows(Database& database) {
  Query row =
      database.query(fmt::format("SELECT printf('the winner of %s at %s on %s', name, problem, gpu) FROM "
                                 "tunings JOIN winners ON tuning = id WHERE NOT {} UNION ALL SELECT "
                                 "printf('a check of %s at %s', config, problem) FROM checks WHERE NOT {}",
                                 winner_is_intact(), check_is_intact()));
  std::vector<std::string> found;
  while (row.next()) found.push_back(row.text() + " fails its checksum");
  return found;
}

std::int64_t remove_damaged_rows(Database& database, const std::optional<std::string>& kernel) {
  const auto remove = [&](const std::string& statement) {
    database.run(statement, kernel.value_or(""));
    return database.integer("SELECT changes()");
  };
  const std::string_view scope = kernel ? "kernel = ?1" : "?1 = ''";
  remove(
      fmt::format("DELETE FROM checks WHERE outcome = 'passed' AND {1} AND (kernel, config) IN ("
                  "SELECT kernel, config FROM checks LEFT JOIN check_counts USING (kernel, config) WHERE {0} "
                  "GROUP BY kernel, config HAVING sum({1}) < max(count(*), coalesce(count, 0)))",
                  scope, check_is_intact()));
  const std::int64_t checks =
      remove(fmt::format("DELETE FROM checks WHERE {} AND NOT {}", scope, check_is_intact()));
  remove(fmt::format("DELETE FROM check_counts WHERE {}", scope));
  remove(fmt::format(
      "INSERT INTO check_counts SELECT kernel, config, count(*) FROM checks WHERE {} GROUP BY kernel, config",
      scope));
  return checks + remove(fmt::format("DELETE FROM winners WHERE rowid IN (SELECT winners.rowid FROM tunings "
                                     "JOIN winners ON tuning = id WHERE {} AND NOT {})",
                                     scope, winner_is_intact()));
}

}  // namespace autotune::cache
