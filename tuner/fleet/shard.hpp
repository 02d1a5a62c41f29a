#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/files.hpp"

namespace autotune::tuner {

/// The part of a list of jobs that falls to one of several tasks.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;

  /// The task's own file: "cache.2-of-8.db" for "cache.db".
  [[nodiscard]] fs::path file(const fs::path& cache) const;
};

/// "2/8"; empty for "none" and "0/1". Throws an input Error.
std::optional<Shard> parse_shard(std::string_view text);

/// What Slurm or MPI made this task, by the environment's variables; empty for a lone process.
std::optional<Shard> launcher_shard(const std::function<std::string(const char*)>& variable);

}  // namespace autotune::tuner
