#pragma once

#include "cache/store.hpp"
#include "jit/compile/binary.hpp"
#include "jit/source/recipe.hpp"

namespace autotune::jit {

struct StoredBinary {
  cache::BinaryKey key;
  Binary binary;
};

/// The binary of `recipe` that a launch on `device` takes from the cache. It loads no compiler.
/// `compiler` names the one whose binary is preferred.
std::optional<StoredBinary> find_binary(cache::Store& store, const Recipe& recipe, const Device& device,
                                        const std::string& compiler);

}  // namespace autotune::jit
