// The stored form of binaries, and their eviction.
#pragma once

#include "cache/database.hpp"
#include "cache/key.hpp"

namespace autotune::cache {

struct BinaryRow {
  static constexpr std::string_view kSelect =
      "SELECT recipe, target, compiler, last_used, checksum, report, image FROM binaries";

  /// From a row of `kSelect`.
  static BinaryRow read(Query& row);
  static std::optional<BinaryRow> find(Database& database, const BinaryKey& key);
  void write(Database& database) const;

  /// It covers the key too, so that a whole row copied over another is caught.
  [[nodiscard]] std::string right_checksum() const;
  [[nodiscard]] bool intact() const { return checksum == right_checksum(); }

  /// Empty if `packed` is not a compressed image.
  [[nodiscard]] std::optional<std::string> image() const;

  BinaryKey key;
  std::int64_t last_used = 0;
  std::string checksum;
  std::string report;
  std::string packed;
};

/// What the binaries take as stored: their compressed images and their reports. It reads one row.
std::int64_t binary_bytes(Database& database);

/// Removes binaries, the least recently used first, until they take at most `limit_bytes`, and returns how
/// many. One that has won a search or been launched counts as 30 days younger. Nothing else is removed.
/// It may run inside a transaction or outside one.
std::int64_t evict(Database& database, std::int64_t limit_bytes);

}  // namespace autotune::cache
