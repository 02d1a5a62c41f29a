#pragma once

#include "cli/commands/command.hpp"

namespace autotune::cli {

/// The subcommands of `cache`. Their names have two words.
extern const Command kCacheList, kCacheExport, kCacheImport, kCachePrune, kCacheVerify;

/// The cache that the flags or the environment name. Throws if they name none.
const fs::path& cache_file(const Invocation& call);

/// "512 B", "1.5 MiB".
std::string size_text(std::int64_t bytes);

}  // namespace autotune::cli
