#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace autotune::jit {

inline constexpr std::size_t kMaxSourceBytes = std::size_t{64} << 20;  ///< A source and its headers together.

struct SourceFile {
  std::string name;  ///< As the compiler's log shows it.
  std::string text;
  std::string toolkit_name;  ///< As it is included, if an include folder that is the toolkit's own has it.
};

/// A kernel's source with every header of the user's that it can reach, read once.
///
/// The compiler sees this snapshot and none of the user's folders. So the digest covers all that a compile
/// can read, is known without a compiler, and cannot be overtaken by an edit during a run.
struct Sources {
  std::vector<SourceFile> files;  ///< The main file first. Includes among them name `virtual_path`s.
  std::map<std::string, std::size_t> aliases;  ///< Files by the names that `#include MACRO` may expand to.
  bool uses_toolkit = false;                   ///< Some include is none of the user's files.
  std::string digest;

  void update_digest();
};

/// The name under which the compiler knows file `index`.
std::string virtual_path(std::size_t index);
bool is_virtual_path(std::string_view path);

/// The text of the file at a path, if there is one.
using FileReader = std::function<std::optional<std::string>(const fs::path&)>;

std::optional<std::string> read_source_file(const fs::path& path);

struct SourceRequest {
  fs::path path;  ///< Of the main file; its folder is searched for quoted includes.
  std::string text;
  std::vector<fs::path> include_folders;
  std::vector<std::string> macro_values;  ///< These may name headers too.
  FileReader read = read_source_file;
  std::vector<std::string> included_first;  ///< The headers of -include options.
};

/// Whether `folder` has the toolkit's headers, or is its subfolder for CCCL.
inline bool is_toolkit_folder(const fs::path& folder) {
  return path_exists(folder / "cuda_runtime.h") || path_exists(folder / "../cuda_runtime.h");
}

/// Follows the includes. Conditions are not evaluated, so a header behind `#if 0` counts as used.
Sources collect_sources(const SourceRequest& request);

/// The identifiers of C++ text, outside comments and literals. Token pasting shows as "##".
void collect_identifiers(std::string_view text, std::set<std::string, std::less<>>& identifiers);

}  // namespace autotune::jit
