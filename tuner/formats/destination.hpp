#pragma once

#include "base/environment.hpp"

namespace autotune::tuner {

/// `file` with its links followed. Throws an input Error, which starts with `name`, if it cannot be written,
/// or is a database, a part of a cache or one of `inputs`.
fs::path checked_destination(const fs::path& file, std::string_view name, const Environment& environment,
                             std::vector<fs::path> inputs = {});

}  // namespace autotune::tuner
