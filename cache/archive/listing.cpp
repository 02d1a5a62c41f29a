#include "cache/archive/archive.hpp"
#include "cache/archive/reader.hpp"
#include "cache/binaries.hpp"
#include "cache/rows.hpp"

namespace autotune::cache {
namespace {

std::vector<UntunedProblem> untuned_problems(Database& database, const std::string& name) {
  Query row = database.query(
      "SELECT name, kernel, problem, sum(count), layout, tag FROM requests JOIN kernels USING (kernel) "
      "WHERE ? IN ('', name) AND layout = '' AND (kernel, problem, tag) IN ("
      "SELECT kernel, problem, tag FROM requests EXCEPT "
      "SELECT kernel, problem, tag FROM tunings JOIN winners ON tuning = id) "
      "GROUP BY kernel, problem, tag ORDER BY sum(count) DESC, name, problem, tag",
      name);
  std::vector<UntunedProblem> found;
  while (row.next())
    found.push_back({row.text(), {row.text(), row.text(), row.integer(), row.text(), row.text()}});
  return found;
}

}  // namespace

Listing list_cache(const fs::path& file, const std::string& name) {
  if (is_missing(file)) return {};
  try {
    Reader reader(file);
    Database& database = reader.database();
    Listing listing{.untuned = untuned_problems(database, name),
                    .binaries = database.integer("SELECT count(*) FROM binaries"),
                    .binary_bytes = binary_bytes(database),
                    .file_bytes = bytes_on_disk(file)};
    // Ordering by length first puts n=512 before n=1024.
    Query row = database.query(select_winners("? IN ('', name) ORDER BY name, gpu, driver, length(problem), "
                                              "problem, tag, meter, created, space, objective"),
                               name);
    while (row.next())
      if (WinnerRow winner = read_winner(row); winner.intact)
        listing.winners.push_back(std::move(winner.record));
    for (Query names = database.query("SELECT name FROM kernels UNION SELECT name FROM winners");
         names.next();)
      listing.names.push_back(names.text());
    return listing;
  } catch (const DatabaseError& error) {
    fail_file("list", file, error);
  }
}

}  // namespace autotune::cache
