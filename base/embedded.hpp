#pragma once

#include <span>
#include <string_view>

namespace autotune {

/// A file that the build compiled in, through cmake/Embed.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

/// The files of kernels-src/.
std::span<const EmbeddedFile> bundled_files();

/// The source of the kernels with which the GPU worker fills and checks buffers; the main file is last.
std::span<const EmbeddedFile> probe_files();

/// The files of jit/source/supplied/, and the host's macros as cmake/HostMacros.cmake records them.
std::span<const EmbeddedFile> supplied_files();

/// The files of cli/shells/.
std::span<const EmbeddedFile> completion_files();

/// The report's HTML, CSS and JavaScript. The scripts are in the order in which they run.
std::span<const EmbeddedFile> page_files();

}  // namespace autotune
