#include "cache/binaries.hpp"

#include <zstd.h>

#include <ctime>
#include <set>

#include "cache/tables.hpp"

namespace autotune::cache {

namespace {

/// Uses closer together than this are not worth a write.
constexpr std::int64_t kUseResolutionSeconds = 3600;

KeyBuilder fields_of(std::string_view kind, const BinaryKey& key) {
  return KeyBuilder(kind).add("recipe", key.recipe).add("target", key.target).add("compiler", key.compiler);
}

/// Notes that the binary was used now, if the own file has it.
void note_use(Layers& layers, const BinaryKey& key) {
  layers.write_later(
      fields_of("use", key).finish(),
      [key](Database& database) {
        database.run("UPDATE binaries SET last_used = ? WHERE (recipe, target, compiler) = (?, ?, ?)",
                     std::int64_t{std::time(nullptr)}, key.fields());
      },
      [&](Database& database) {
        return database.integer("SELECT 1 FROM binaries WHERE (recipe, target, compiler) = (?, ?, ?)",
                                key.fields()) == 0;
      });
}

std::string pack(std::string_view image) {
  std::string packed(ZSTD_compressBound(image.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), image.data(), image.size(), 1));
  return packed;
}

}  // namespace

BinaryRow BinaryRow::read(Query& row) {
  return {{row.text(), row.text(), row.text()}, row.integer(), row.text(), row.text(), row.text()};
}

std::optional<BinaryRow> BinaryRow::find(Database& database, const BinaryKey& key) {
  Query row =
      database.query(std::string(kSelect) + " WHERE (recipe, target, compiler) = (?, ?, ?)", key.fields());
  return row.next() ? std::optional(read(row)) : std::nullopt;
}

void BinaryRow::write(Database& database) const {
  database.run("INSERT OR REPLACE INTO binaries VALUES (?, ?, ?, ?, ?, ?, ?)", key.fields(), last_used,
               checksum, report, Blob{packed});
}

std::string BinaryRow::right_checksum() const {
  return fields_of("checksum 1", key).add("report", report).add("image", digest(packed)).finish();
}

std::optional<std::string> BinaryRow::image() const {
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size >= ZSTD_CONTENTSIZE_ERROR) return std::nullopt;
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) != size) return std::nullopt;
  return bytes;
}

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

std::optional<BinaryRecord> BinaryTable::get(const BinaryKey& key, ReadOptions options) {
  std::optional<BinaryRecord> found = layers.waiting_binary(key);
  if (found) return found;
  std::int64_t last_used = 0;
  options.commit_first = false;
  layers.read_first(
      [&](Database& database) {
        std::optional<BinaryRow> row = BinaryRow::find(database, key);
        auto image = row && row->intact() ? row->image() : std::nullopt;
        if (!image) return false;
        found = {std::move(row->report), std::move(*image)};
        last_used = row->last_used;
        return true;
      },
      options);
  if (found && last_used < std::time(nullptr) - kUseResolutionSeconds) note_use(layers, key);
  return found;
}

std::vector<BinaryKey> BinaryTable::keys(const std::string& recipe, const ReadOptions& options) {
  std::set<BinaryKey> found;
  const auto look = [&](Database& database) {
    const std::size_t before = found.size();
    Query row = database.query("SELECT target, compiler FROM binaries WHERE recipe = ?", recipe);
    while (row.next()) found.insert({recipe, row.text(), row.text()});
    return found.size() > before;
  };
  layers.read_all(look, options);
  return {found.begin(), found.end()};
}

void BinaryTable::put(const BinaryKey& key, const BinaryRecord& record, Claim claim) {
  BinaryRow row{key, std::time(nullptr), "", record.report, pack(record.image)};
  row.checksum = row.right_checksum();
  auto write = [row = std::move(row), most = limit](Database& database) {
    row.write(database);
    // Eviction reads the whole table, so it makes room for many writes.
    if (binary_bytes(database) > most) evict(database, most - most / 10);
  };
  layers.write_binary(key, record, std::move(write), std::move(claim));
}

void BinaryTable::favour(const std::string& recipe) {
  layers.write_later(
      "favour " + recipe,
      [recipe](Database& database) {
        database.run("INSERT OR IGNORE INTO favoured_recipes VALUES (?)", recipe);
      },
      [&](Database& database) {
        return database.integer("SELECT 1 FROM favoured_recipes WHERE recipe = ?", recipe) != 0;
      });
}

void BinaryTable::copy_from_shared(const BinaryKey& key) {
  if (!layers.has_shared() || get(key, {.from = ReadOptions::From::own})) return;
  if (const std::optional<BinaryRecord> record = get(key)) put(key, *record);
}

Claim BinaryTable::claim(const BinaryKey& key) {
  return layers.claim(fields_of("binary claim 1", key).finish());
}

}  // namespace autotune::cache
