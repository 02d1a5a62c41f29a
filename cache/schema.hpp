#pragma once

#include <span>
#include <vector>

#include "cache/database.hpp"

namespace autotune::cache {

inline constexpr std::int64_t kApplicationId = 0x4154554e;  // "ATUN"

/// The scripts that make the format: script N takes a file from format N to format N + 1, and a new file
/// starts at 0. A released script never changes; a new format appends one.
std::span<const char* const> migrations();

/// The format of `database`; 0 if it is empty. Throws for another program's file, and for a format past
/// `newest`. It writes nothing.
std::size_t format_of(Database& database, std::size_t newest);

/// Runs the `scripts` that `database` has not had yet, all or none of them.
void migrate(Database& database, std::span<const char* const> scripts);

/// What is wrong with the pages, indexes, tables and references of `database`. This reads all of it. It
/// throws as `format_of` does.
std::vector<std::string> faults_of(Database& database);

}  // namespace autotune::cache
