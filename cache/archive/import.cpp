#include "base/fail.hpp"
#include "cache/archive/archive.hpp"
#include "cache/archive/reader.hpp"
#include "cache/file.hpp"
#include "cache/merge.hpp"

namespace autotune::cache {
namespace {

/// Creates `file` if it is missing, and refuses one that is no cache of ours before writing to it.
Database open_target(const fs::path& file) {
  try {
    create_private(file);
    Database database = std::move(*open_to_write(file));
    migrate(database, migrations());
    return database;
  } catch (const DatabaseError& error) {
    fail_file("import into", file, error);
  }
}

}  // namespace

std::vector<Copied> import_caches(const fs::path& cache, const std::vector<fs::path>& files,
                                  const std::stop_token& stop) {
  // Each is closed again, since a job array may leave more files than a process can have open.
  for (const fs::path& file : files) {
    if (stop.stop_requested()) fail_cancelled();
    try {
      Reader(file).require_intact();
    } catch (const DatabaseError& error) {
      fail_file("import", file, error);
    }
  }
  Database into = open_target(fs::absolute(cache));
  std::vector<Copied> copied;
  try {
    into.run("PRAGMA cache_size = -65536");  // KiB. Indexes are written at random places.
    into.transaction([&] {
      for (const fs::path& file : files) {
        std::error_code error;
        copied.push_back(fs::equivalent(file, cache, error) ? Copied()
                                                            : merge(Reader(file).database(), into, {}, stop));
      }
    });
  } catch (const DatabaseError& error) {
    if (error.cause == DatabaseError::Cause::damaged) fail_file("import into", cache, error);
    fail_environment("cannot import {}into {}: {}. Nothing was changed",
                     copied.size() < files.size() ? files[copied.size()].string() + " " : "", cache.string(),
                     error.what());
  }
  return copied;
}

}  // namespace autotune::cache
