#pragma once

#include <cstdint>

#include "base/files.hpp"

namespace autotune::tuner {

/// What this process may use of the machine.
struct Capacity {
  double cores = 1;
  std::uint64_t free_bytes = UINT64_MAX;

  /// Narrows `cores` and the free memory to what /proc and the control groups under `root` allow.
  static Capacity read(const fs::path& root, double cores);

  /// For the cores on which this process may run.
  static Capacity current();

  /// How many compilers to run at once.
  [[nodiscard]] std::size_t compile_jobs() const;
};

}  // namespace autotune::tuner
