#pragma once

#include "tuner/formats/toml_entry.hpp"
#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// Reads `size` and `texture` of an argument whose texels are of `type`. It refuses what CUDA would refuse,
/// or would silently read in another way.
TextureRules read_texture(const TomlEntry& argument, const Type& type, const Names& names);

}  // namespace autotune::tuner
