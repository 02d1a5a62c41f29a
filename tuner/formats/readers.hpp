#pragma once

#include "tuner/problem/spec.hpp"

// Each reader throws an input Error with the file, the place and the cause. `path` names the text in
// messages, and files that the spec names are relative to it.
namespace autotune::tuner {

/// `constants` replace the values of the spec's [constants].
/// Without a `source` key, the source is the .cu file that is named like the spec.
Spec read_toml_spec(const std::string& text, const fs::path& path, const Settings& constants);

Spec read_t1_spec(const std::string& text, const fs::path& path);

}  // namespace autotune::tuner
