#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace autotune::init {

/// What a project's build tells the compiler about one source.
struct BuildFlags {
  std::vector<fs::path> include_folders;
  std::vector<fs::path> included_first;
  std::vector<std::string> options;  ///< The macros, and whatever else shapes device code.

  /// Takes compiler options, whose relative paths start from `folder`.
  void add(const std::vector<std::string>& written, const fs::path& folder);

  /// Takes the options of `source` from a compile_commands.json. For a header, those of the nearest CUDA
  /// source serve. Returns false if the file lists neither.
  bool add_from(const fs::path& database, const fs::path& source);
};

/// The compile_commands.json in the folder of `source` or one above it, or in the build/ of one of those.
std::optional<fs::path> find_database(const fs::path& source);

}  // namespace autotune::init
