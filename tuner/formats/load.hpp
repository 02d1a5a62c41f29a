#pragma once

#include "tuner/problem/bundle.hpp"

namespace autotune::tuner {

/// Reads TOML, the JSON form or T1. `path` names the text in messages, and files that it names are relative
/// to it.
Spec parse_spec(const std::string& text, const std::string& path, const Settings& constants = {});

/// `name` is a TOML file, a T1 file or a bundled kernel. It reads no source.
LoadedSpec load_spec(const std::string& name, const Settings& constants = {});

/// `source` stands for the file that the spec names. Its headers are read from the working folder.
LoadedSpec spec_from_text(const std::string& spec, const std::string& source, const Settings& constants);

/// It reads no file.
LoadedSpec load_bundle(Bundle bundle);

std::vector<std::string> bundled_names();

}  // namespace autotune::tuner
