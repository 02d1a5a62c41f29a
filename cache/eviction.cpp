#include "cache/eviction.hpp"

namespace autotune::cache {

std::int64_t binary_bytes(Database& database) { return database.integer("SELECT bytes FROM binaries_size"); }

std::int64_t evict(Database& database, std::int64_t limit_bytes) {
  constexpr std::int64_t kFavourSeconds = std::int64_t{30} * 24 * 3600;
  database.run(R"sql(
    DELETE FROM binaries WHERE rowid IN (
      SELECT id FROM (
        SELECT id, sum(bytes) OVER (ORDER BY recency DESC, id DESC) AS kept FROM (
          SELECT rowid AS id, length(report) + length(image) AS bytes,
                 last_used + ? * (recipe IN favoured_recipes) AS recency
          FROM binaries))
      WHERE kept > ?))sql",
               kFavourSeconds, limit_bytes);
  const std::int64_t removed = database.integer("SELECT changes()");
  database.run("DELETE FROM favoured_recipes WHERE recipe NOT IN (SELECT recipe FROM binaries)");
  // Another program's INSERT OR REPLACE may have bypassed the triggers.
  database.run(
      "UPDATE binaries_size SET bytes = (SELECT coalesce(sum(length(report) + length(image)), 0) FROM "
      "binaries)");
  return removed;
}

}  // namespace autotune::cache
