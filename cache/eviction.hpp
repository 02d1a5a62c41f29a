#pragma once

#include "cache/database.hpp"

namespace autotune::cache {

/// What the binaries take as stored: their compressed images and their reports. It reads one row.
std::int64_t binary_bytes(Database& database);

/// Removes binaries, the least recently used first, until they take at most `limit_bytes`, and returns how
/// many. One that has won a search or been launched counts as 30 days younger. Nothing else is removed.
/// It may run inside a transaction or outside one.
std::int64_t evict(Database& database, std::int64_t limit_bytes);

}  // namespace autotune::cache
