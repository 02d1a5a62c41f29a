#pragma once

#include "tuner/spec/spec.hpp"
#include "tuner/spec/toml_entry.hpp"

namespace autotune::tuner {

/// Reads `size` and `texture` of an argument whose texels are of `type`. It refuses what CUDA would refuse,
/// or would silently read in another way.
TextureRules read_texture(const TomlEntry& argument, const Type& type, const Names& names);

}  // namespace autotune::tuner
