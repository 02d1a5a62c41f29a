// The problems that applications asked of a Store, and the kernels that they belong to.
#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "cache/former.hpp"
#include "cache/tables.hpp"

namespace autotune::cache {
namespace {

/// The latest bundle stays, since one digest covers specs that differ in their comments or their space.
void insert_kernel(Database& database, const KernelRecord& record) {
  move_former_rows(database, record);
  database.run(
      "INSERT INTO kernels VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET name = excluded.name, bundle = "
      "excluded.bundle WHERE (name, bundle) <> (excluded.name, excluded.bundle)",
      record.kernel, record.name, Blob{record.bundle});
}

void insert_request(Database& database, const RequestRecord& record) {
  database.run(
      "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + "
      "excluded.count, last_asked = excluded.last_asked",
      record.kernel, record.problem, record.count, std::int64_t{std::time(nullptr)}, record.layout,
      record.tag, record.meter, record.objective);
}

}  // namespace

std::optional<KernelRecord> KernelTable::get(const std::string& digest) {
  std::optional<KernelRecord> found;
  layers.read_first([&](Database& database) {
    Query row = database.query("SELECT name, bundle FROM kernels WHERE kernel = ?", digest);
    if (row.next()) found = {digest, row.text(), row.text()};
    return found.has_value();
  });
  return found;
}

std::vector<std::string> KernelTable::named(const std::string& name) {
  std::set<std::string> found;
  layers.read_all([&](Database& database) {
    Query row = database.query("SELECT kernel FROM kernels WHERE name = ?", name);
    while (row.next()) found.insert(row.text());
    return true;
  });
  return {found.begin(), found.end()};
}

void KernelTable::adopt_former_rows(const KernelRecord& record) {
  if (!WinnerTable{layers}.of_kernel(record.former).empty())
    layers.write_quietly([&](Database& database) { insert_kernel(database, record); });
}

void KernelTable::put(const KernelRecord& record) {
  layers.write([record](Database& database) { insert_kernel(database, record); });
}

void RequestTable::put(const RequestRecord& record) {
  layers.write([record](Database& database) { insert_request(database, record); });
}

void RequestTable::put_quietly(const KernelRecord& kernel, const std::vector<RequestRecord>& records) {
  layers.write_quietly([&](Database& database) {
    insert_kernel(database, kernel);
    for (const RequestRecord& record : records) insert_request(database, record);
  });
}

std::vector<RequestRecord> RequestTable::all() {
  std::map<std::array<std::string, 6>, std::int64_t> counts;
  layers.read_all([&](Database& database) {
    Query row = database.query(
        "SELECT kernel, problem, layout, tag, meter, objective, count FROM requests UNION "
        "SELECT kernel, problem, '', tag, meter, objective, 0 FROM tunings JOIN winners ON tuning = id "
        "WHERE NOT EXISTS (SELECT 1 FROM requests AS asked WHERE (asked.kernel, asked.problem, layout, "
        "asked.tag, asked.meter) = (tunings.kernel, tunings.problem, '', tunings.tag, tunings.meter))");
    while (row.next()) {
      std::int64_t& count = counts[{row.text(), row.text(), row.text(), row.text(), row.text(), row.text()}];
      count = std::max(count, row.integer());
    }
    return false;
  });
  std::vector<RequestRecord> found;
  found.reserve(counts.size());
  for (const auto& [key, count] : counts) {
    const auto& [kernel, problem, layout, tag, meter, objective] = key;
    found.push_back({kernel, problem, count, layout, tag, meter, objective});
  }
  std::ranges::stable_sort(found, std::greater(), &RequestRecord::count);
  return found;
}

}  // namespace autotune::cache
