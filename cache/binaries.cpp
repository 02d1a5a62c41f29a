// The binaries of a Store: compressed, and checked before use.
#include "cache/binaries.hpp"

#include <zstd.h>

#include <algorithm>
#include <ctime>

#include "cache/eviction.hpp"
#include "cache/rows.hpp"
#include "cache/store.hpp"

namespace autotune::cache {

namespace {

/// Uses closer together than this are not worth a write.
constexpr std::int64_t kUseResolutionSeconds = 3600;

}  // namespace

std::string checksum(const BinaryKey& key, std::string_view report, std::string_view packed) {
  return KeyBuilder("checksum 1")
      .add("recipe", key.recipe)
      .add("target", key.target)
      .add("compiler", key.compiler)
      .add("report", report)
      .add("image", digest(packed))
      .finish();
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

std::optional<BinaryRecord> Store::binary(const BinaryKey& key) {
  if (const auto gathered = unwritten_binaries_.find(key); !holding_ && gathered != unwritten_binaries_.end())
    return gathered->second.record;
  std::optional<BinaryRecord> found;
  read_committed([&](Database& database) {
    std::optional<BinaryRow> row = BinaryRow::find(database, key);
    if (!row) return false;
    if (row->last_used < std::time(nullptr) - kUseResolutionSeconds && &database == database_.get())
      uses_.binaries.insert(key);
    if (!row->intact()) return false;
    if (auto image = unpack(row->packed)) found = {std::move(row->report), std::move(*image)};
    return found.has_value();
  });
  return found;
}

std::vector<BinaryKey> Store::binary_keys(const std::string& recipe) {
  commit_gathered(!holding_);
  std::vector<BinaryKey> keys;
  read([&](Database& database) {
    Query row = database.query("SELECT target, compiler FROM binaries WHERE recipe = ?", recipe);
    while (row.next()) keys.push_back({recipe, row.text(), row.text()});
    return false;
  });
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

void Store::put_binary(const BinaryKey& key, const BinaryRecord& record, Claim claim) {
  unwritten_binaries_.erase(key);
  unwritten_binaries_.emplace(key, UnwrittenBinary{record, std::move(claim)});
  commit_if_due();
}

Store::Work Store::binary_write(const BinaryKey& key, const BinaryRecord& record) const {
  return [key, report = record.report, packed = pack(record.image), limit = limit_](Database& database) {
    database.run("INSERT OR REPLACE INTO binaries VALUES (?, ?, ?, ?, ?, ?, ?)", key.recipe, key.target,
                 key.compiler, std::int64_t{std::time(nullptr)}, checksum(key, report, packed), report,
                 Blob{packed});
    // Eviction reads the whole table, so it makes room for many writes.
    if (binary_bytes(database) > limit) evict(database, limit - limit / 10);
  };
}

void Store::keep_binary(const BinaryKey& key) {
  const auto has = [&](Database& database) {
    const std::optional<BinaryRow> row = BinaryRow::find(database, key);
    return row && row->intact();
  };
  if (!left_to_shared(has)) return;
  if (const std::optional<BinaryRecord> record = binary(key)) put_binary(key, *record);
}

void Store::favour(const std::string& recipe) {
  try {
    if (database_) database_->wait_for_locks({});
    if (database_ && database_->integer("SELECT 1 FROM favoured_recipes WHERE recipe = ?", recipe) != 0)
      return;
  } catch (const DatabaseError& error) {
    if (error.cause != DatabaseError::Cause::locked) return;
  }
  uses_.favoured.insert(recipe);
}

void Store::record_uses(Database& database) {
  for (const BinaryKey& key : uses_.binaries)
    database.run("UPDATE binaries SET last_used = ? WHERE recipe = ? AND target = ? AND compiler = ?",
                 std::int64_t{std::time(nullptr)}, key.recipe, key.target, key.compiler);
  for (const std::string& recipe : uses_.favoured)
    database.run("INSERT OR IGNORE INTO favoured_recipes VALUES (?)", recipe);
}

Claim Store::claim(const BinaryKey& key) {
  return claim(KeyBuilder("binary claim 1")
                   .add("recipe", key.recipe)
                   .add("target", key.target)
                   .add("compiler", key.compiler)
                   .finish());
}

}  // namespace autotune::cache
