// The binaries of a Store: compressed, and checked before use.
#include <zstd.h>

#include <ctime>

#include "cache/store.hpp"

namespace autotune::cache {
namespace {

/// Covers the key too, so that a whole row copied over another is caught.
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

}  // namespace

std::optional<BinaryRecord> Store::binary(const BinaryKey& key) {
  std::optional<BinaryRecord> found;
  read([&](Database& database) {
    Query row = database.query(
        "SELECT checksum, report, image FROM binaries WHERE recipe = ? AND target = ? AND compiler = ?",
        key.recipe, key.target, key.compiler);
    if (!row.next()) return false;
    const std::string stored = row.text();
    std::string report = row.text();
    const std::string packed = row.text();
    if (stored != checksum(key, report, packed)) return false;
    if (auto image = unpack(packed)) found = {std::move(report), std::move(*image)};
    return found.has_value();
  });
  return found;
}

std::vector<BinaryKey> Store::binary_keys(const std::string& recipe) {
  std::vector<BinaryKey> keys;
  read([&](Database& database) {
    Query row = database.query("SELECT target, compiler FROM binaries WHERE recipe = ?", recipe);
    while (row.next()) keys.push_back({recipe, row.text(), row.text()});
    return false;
  });
  return keys;
}

void Store::put_binary(const BinaryKey& key, const BinaryRecord& record) {
  write([key, report = record.report, packed = pack(record.image)](Database& database) {
    database.run("INSERT OR REPLACE INTO binaries VALUES (?, ?, ?, ?, ?, ?, ?)", key.recipe, key.target,
                 key.compiler, std::int64_t{std::time(nullptr)}, checksum(key, report, packed), report,
                 Blob{packed});
  });
}

}  // namespace autotune::cache
