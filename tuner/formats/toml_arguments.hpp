#pragma once

#include "tuner/formats/toml_entry.hpp"

namespace autotune::tuner {

/// Adds the `args` and `symbols` of `root` to `spec`, which must have its constants, parameters and problem
/// sizes. Data files are relative to `folder`.
void read_toml_arguments(const TomlEntry& root, const Names& names, const fs::path& folder, Spec& spec);

}  // namespace autotune::tuner
