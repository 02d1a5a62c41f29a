// What the tests of whole cache files share.
#pragma once

#include "cache/archive/archive.hpp"
#include "cache/store.hpp"
#include "tests/base/checks.hpp"
#include "tests/support/other_sqlite.hpp"

namespace autotune::cache {

inline Store store_at(const fs::path& file) {
  return {{.cache = file}, [](const std::string& warning) { ADD_FAILURE() << warning; }};
}

/// The rows that `select` gives, a line for each.
inline std::string rows_of(Database& database, const std::string& select) {
  // A view tells how many columns there are. It is temporary, so the file does not change.
  database.run_script("DROP VIEW IF EXISTS temp.selected; CREATE TEMP VIEW selected AS " + select);
  const std::int64_t columns = database.integer("SELECT count(*) FROM pragma_table_info('selected')");
  std::string text;
  for (Query row = database.query(select); row.next(); text += '\n')
    for (std::int64_t i = 0; i < columns; ++i) text += row.text() + '|';
  return text;
}

/// Every column of every row, without the numbers by which one file links them. Trials keep their order.
inline std::string contents_of(const fs::path& file) {
  Database database(file, Database::Access::read);
  const auto columns_of = [&](const std::string& table) {
    Query row = database.query(
        "SELECT group_concat(name) FROM pragma_table_info(?) WHERE name NOT IN ('id', 'tuning')", table);
    return row.next() ? row.text() : "";
  };
  std::string text;
  for (const auto& [table, order] :
       {std::pair("winners", "space, objective"), std::pair("measurements", "measurements.oid")})
    text += rows_of(database,
                    fmt::format("SELECT {0}, {1} FROM tunings JOIN {2} ON tuning = id ORDER BY {0}, {3}",
                                columns_of("tunings"), columns_of(table), table, order));
  for (const char* table : {"checks", "binaries", "binaries_size", "favoured_recipes", "kernels", "requests"})
    text += rows_of(database, fmt::format("SELECT {0} FROM {1} ORDER BY {0}", columns_of(table), table));
  return text;
}

inline std::string bytes_of(const fs::path& file) { return read_file(file, 1 << 24); }

}  // namespace autotune::cache
