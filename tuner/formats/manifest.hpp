#pragma once

#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// A kernel to tune, and where.
struct ManifestEntry {
  std::string spec;  ///< As `load_spec` takes it.
  Settings constants;
  std::vector<Settings> problems;  ///< If there are none, the spec's own.
  std::string origin;
};

/// Empty unless `path` is a TOML file with the key `kernels`. Throws an input Error for a bad manifest.
std::optional<std::vector<ManifestEntry>> read_manifest(const fs::path& path);

/// The same, for the `text` of that file.
std::optional<std::vector<ManifestEntry>> parse_manifest(const std::string& text, const fs::path& path);

}  // namespace autotune::tuner
