// The problems that applications asked of a Store, and the kernels that they belong to.
#include <algorithm>
#include <array>
#include <ctime>

#include "cache/former.hpp"
#include "cache/store.hpp"

namespace autotune::cache {
namespace {

/// The latest bundle stays, since one digest covers specs that differ in their comments or their space.
void insert_kernel(Database& database, const KernelRecord& record) {
  move_former_rows(database, record);
  database.run(
      "INSERT INTO kernels VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET name = excluded.name, "
      "bundle = excluded.bundle WHERE (name, bundle) <> (excluded.name, excluded.bundle)",
      record.kernel, record.name, Blob{record.bundle});
}

void insert_request(Database& database, const RequestRecord& record) {
  database.run(
      "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + "
      "excluded.count, "
      "last_asked = excluded.last_asked",
      record.kernel, record.problem, record.count, std::int64_t{std::time(nullptr)}, record.layout,
      record.tag);
}

}  // namespace

std::optional<KernelRecord> Store::kernel(const std::string& digest) {
  std::optional<KernelRecord> found;
  read([&](Database& database) {
    Query row = database.query("SELECT name, bundle FROM kernels WHERE kernel = ?", digest);
    if (row.next()) found = {digest, row.text(), row.text()};
    return found.has_value();
  });
  return found;
}

std::vector<std::string> Store::kernels_named(const std::string& name) {
  std::vector<std::string> found;
  read([&](Database& database) {
    Query row = database.query("SELECT kernel FROM kernels WHERE name = ?", name);
    while (row.next()) found.push_back(row.text());
    return false;
  });
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

void Store::adopt_kernel(const KernelRecord& record) {
  if (!winners(record.former).empty())
    write_quietly([&](Database& database) { insert_kernel(database, record); });
}

void Store::put_kernel(const KernelRecord& record) {
  write([record](Database& database) { insert_kernel(database, record); });
}

void Store::put_request(const RequestRecord& record) {
  write([record](Database& database) { insert_request(database, record); });
}

void Store::note_use(const KernelRecord& kernel, const std::vector<RequestRecord>& records) {
  read_own([](Database&) { return true; });  // Another Store may have created the file.
  write_quietly([&](Database& database) {
    insert_kernel(database, kernel);
    for (const RequestRecord& record : records) insert_request(database, record);
  });
}

std::vector<RequestRecord> Store::requests() {
  std::map<std::array<std::string, 4>, std::int64_t> counts;
  read([&](Database& database) {
    Query row = database.query(
        "SELECT kernel, problem, layout, tag, count FROM requests "
        "UNION SELECT kernel, problem, '', tag, 0 FROM tunings JOIN winners ON tuning = id");
    while (row.next()) {
      std::int64_t& count = counts[{row.text(), row.text(), row.text(), row.text()}];
      count = std::max(count, row.integer());
    }
    return false;
  });
  std::vector<RequestRecord> found;
  found.reserve(counts.size());
  for (const auto& [key, count] : counts) {
    const auto& [kernel, problem, layout, tag] = key;
    found.push_back({kernel, problem, count, layout, tag});
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const RequestRecord& a, const RequestRecord& b) { return a.count > b.count; });
  return found;
}

}  // namespace autotune::cache
