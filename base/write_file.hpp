#pragma once

#include <functional>
#include <iosfwd>

#include "base/files.hpp"

namespace autotune {

/// Puts what `write` streams at `path`, whole or not at all. Throws an input Error, with the cause, if that
/// fails or leaves the stream failed; an earlier file is then as it was.
void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write);
void write_file(const fs::path& path, std::string_view text);

/// Throws that Error now, before long work, if the folder of `path` takes no new file.
void check_writable(const fs::path& path);

}  // namespace autotune
