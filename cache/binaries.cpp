// The binaries of a Store: compressed, and checked before use.
#include "cache/binaries.hpp"

#include <zstd.h>

#include <ctime>
#include <set>

#include "cache/eviction.hpp"
#include "cache/rows.hpp"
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
                     std::int64_t{std::time(nullptr)}, key.recipe, key.target, key.compiler);
      },
      [&](Database& database) {
        return database.integer("SELECT 1 FROM binaries WHERE (recipe, target, compiler) = (?, ?, ?)",
                                key.recipe, key.target, key.compiler) == 0;
      });
}

}  // namespace

std::string checksum(const BinaryKey& key, std::string_view report, std::string_view packed) {
  return fields_of("checksum 1", key).add("report", report).add("image", digest(packed)).finish();
}

std::string pack(std::string_view image) {
  std::string packed(ZSTD_compressBound(image.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), image.data(), image.size(), 1));
  return packed;
}

std::optional<std::string> unpack(std::string_view packed) {
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size >= ZSTD_CONTENTSIZE_ERROR) return std::nullopt;
  std::string image(size, '\0');
  if (ZSTD_decompress(image.data(), image.size(), packed.data(), packed.size()) != size) return std::nullopt;
  return image;
}

std::optional<BinaryRecord> BinaryTable::get(const BinaryKey& key, ReadOptions options) {
  std::optional<BinaryRecord> found = layers.waiting_binary(key);
  if (found) return found;
  std::int64_t last_used = 0;
  options.commit_first = false;
  layers.read_first(
      [&](Database& database) {
        std::optional<BinaryRow> row = BinaryRow::find(database, key);
        auto image = row && row->intact() ? unpack(row->packed) : std::nullopt;
        if (!image) return false;
        found = {std::move(row->report), std::move(*image)};
        last_used = row->last_used;
        return true;
      },
      options);
  if (found && last_used < std::time(nullptr) - kUseResolutionSeconds) note_use(layers, key);
  return found;
}

std::vector<BinaryKey> BinaryTable::keys(const std::string& recipe) {
  std::set<BinaryKey> found;
  layers.read_all([&](Database& database) {
    Query row = database.query("SELECT target, compiler FROM binaries WHERE recipe = ?", recipe);
    while (row.next()) found.insert({recipe, row.text(), row.text()});
    return true;
  });
  return {found.begin(), found.end()};
}

void BinaryTable::put(const BinaryKey& key, const BinaryRecord& record, Claim claim) {
  auto write = [key, report = record.report, packed = pack(record.image), most = limit](Database& database) {
    database.run("INSERT OR REPLACE INTO binaries VALUES (?, ?, ?, ?, ?, ?, ?)", key.recipe, key.target,
                 key.compiler, std::int64_t{std::time(nullptr)}, checksum(key, report, packed), report,
                 Blob{packed});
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
