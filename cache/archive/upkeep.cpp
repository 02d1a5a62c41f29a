// Verifying and pruning a cache.
#include "base/fail.hpp"
#include "cache/archive/archive.hpp"
#include "cache/archive/reader.hpp"
#include "cache/binaries.hpp"
#include "cache/checksums.hpp"
#include "cache/file.hpp"
#include "cache/schema.hpp"

namespace autotune::cache {
namespace {

DamageReport examine(Reader& reader) {
  reader.let_writers_on();
  DamageReport report{faults_of(reader.database())};
  if (!report.ok()) return report;
  report.damaged_rows = damaged_rows(reader.database());
  for (Query row = reader.database().query(BinaryRow::kSelect); row.next(); ++report.binaries)
    if (const BinaryRow binary = BinaryRow::read(row); !binary.intact()) report.damaged.push_back(binary.key);
  return report;
}

/// Checks the binary again first, since another process may have rebuilt it since it was found damaged.
bool remove_if_damaged(Database& database, const BinaryKey& key) {
  if (const auto row = BinaryRow::find(database, key); !row || row->intact()) return false;
  database.run("DELETE FROM binaries WHERE (recipe, target, compiler) = (?, ?, ?)", key.fields());
  return true;
}

Pruned remove_binaries(Database& database, const std::vector<BinaryKey>& damaged,
                       const PruneOptions& options) {
  Pruned pruned;
  const std::int64_t bytes_before = binary_bytes(database);
  for (const BinaryKey& key : damaged) pruned.damaged += remove_if_damaged(database, key) ? 1 : 0;
  database.run("DELETE FROM binaries WHERE last_used < ?", options.used_since);
  pruned.unused = database.integer("SELECT changes()");
  pruned.over_size = evict(database, options.max_bytes);
  pruned.kept = database.integer("SELECT count(*) FROM binaries");
  pruned.kept_bytes = binary_bytes(database);
  pruned.removed_bytes = bytes_before - pruned.kept_bytes;
  return pruned;
}

}  // namespace

DamageReport verify_cache(const fs::path& file) {
  try {
    Reader reader(file);
    return examine(reader);
  } catch (const DatabaseError& error) {
    if (error.cause != DatabaseError::Cause::damaged) fail_file("verify", file, error);
    return {.faults = {error.what()}};
  }
}

Pruned prune_cache(const fs::path& file, const PruneOptions& options) {
  if (is_missing(file)) return {};
  DamageReport report;
  try {
    // Reading every binary takes long, so it is done before the write lock is taken.
    Reader reader(file);
    report = examine(reader);
    if (!report.faults.empty()) throw DatabaseError(report.faults[0], DatabaseError::Cause::damaged);
  } catch (const DatabaseError& error) {
    fail_file("prune", file, error);
  }
  Pruned pruned;
  std::string_view outcome = "Nothing was changed";
  try {
    // A dry run must not migrate the file, which an older release could then no longer read.
    const auto database =
        options.dry_run ? Reader(file).database().temporary_copy() : open_to_write(fs::absolute(file));
    if (format_of(*database, migrations().size()) == 0) return {};
    migrate(*database, migrations());
    database->transaction([&] {
      pruned = remove_binaries(*database, report.damaged, options);
      if (!report.damaged_rows.empty()) pruned.damaged_rows = remove_damaged_rows(*database, std::nullopt);
    });
    if (!options.dry_run) {
      outcome =
          "The binaries are removed, but shrinking the file needs room for a copy of it; run this again";
      if (database->integer("PRAGMA freelist_count") > 0) database->run("VACUUM");
    }
  } catch (const DatabaseError& error) {
    fail_environment("cannot prune {}: {}. {}", file.string(), error.what(), outcome);
  }
  pruned.file_bytes = bytes_on_disk(file);
  return pruned;
}

}  // namespace autotune::cache
