// What the tests of whole cache files share.
#pragma once

#include "cache/archive.hpp"
#include "cache/store.hpp"
#include "tests/base/checks.hpp"

namespace autotune::cache {

inline Store store_at(const fs::path& file) {
  return {{.cache = file}, [](const std::string& warning) { ADD_FAILURE() << warning; }};
}

/// Every column of every row, without the numbers by which one file links them. Trials keep their order.
inline std::string contents_of(const fs::path& file) {
  Database database(file, Database::Access::read);
  std::string text;
  for (const std::string rows :
       {"tunings JOIN winners ON tuning = id ORDER BY kernel, gpu, cc, sm_count, driver, problem",
        "tunings JOIN trials ON tuning = id ORDER BY kernel, gpu, cc, sm_count, driver, problem, trials.oid",
        "binaries ORDER BY 1, 2, 3", "binaries_size", "favoured_recipes ORDER BY 1", "kernels ORDER BY 1",
        "requests ORDER BY 1, 2"}) {
    const bool joined = rows.starts_with("tunings");
    const std::string table =
        joined ? rows.substr(13, rows.find(" ON") - 13) : rows.substr(0, rows.find(' '));
    const std::int64_t columns =
        database.integer("SELECT count(*) FROM pragma_table_info(?)", table) + (joined ? 7 : 0);
    for (Query row = database.query("SELECT * FROM " + rows); row.next(); text += '\n')
      for (std::int64_t i = 0; i < columns; ++i)
        if (const std::string cell = row.text(); !joined || (i != 0 && i != 7)) text += cell + '|';
  }
  return text;
}

inline std::string bytes_of(const fs::path& file) { return read_file(file, 1 << 24); }

}  // namespace autotune::cache
