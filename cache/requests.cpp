// The problems that applications asked of a Store, and the kernels that they belong to.
#include <ctime>

#include "cache/store.hpp"

namespace autotune::cache {

void Store::put_request(const RequestRecord& record, const std::string& bundle) {
  write([record, bundle](Database& database) {
    database.run("INSERT OR IGNORE INTO kernels VALUES (?, ?, ?)", record.kernel, record.name, Blob{bundle});
    database.run(
        "INSERT INTO requests VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count, "
        "last_asked = excluded.last_asked",
        record.kernel, record.problem, record.count, std::int64_t{std::time(nullptr)});
  });
}

std::vector<RequestRecord> Store::requests() {
  std::vector<RequestRecord> found;
  read([&](Database& database) {
    Query row = database.query(
        "SELECT kernel, name, problem, count FROM requests JOIN kernels USING (kernel) ORDER BY count DESC");
    while (row.next()) found.push_back({row.text(), row.text(), row.text(), row.integer()});
  });
  return found;
}

}  // namespace autotune::cache
