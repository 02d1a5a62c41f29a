// The digests under which the cache knows a kernel.
#pragma once

#include "jit/source/recipe.hpp"
#include "tuner/problem/spec.hpp"

namespace autotune::tuner {

/// The default value of `parameter`, or all its values where they follow the device or the sizes.
Expression default_of(const Parameter& parameter);

// `common` is the recipe that all configurations share, with the constants as its prelude.

/// The digest of the source's tokens, and of all in the spec that decides what runs and what is right. Checks
/// and measurements hold for as long as it stays the same.
std::string code_digest(const Spec& spec, const jit::Recipe& common);

/// The digest of the parameters' values and the constraints. A winner is the best of one space.
std::string space_digest(const Spec& spec);

/// What cache format 1 had in place of the two; empty if the spec uses something that it lacked.
std::string format_1_digest(const Spec& spec, const jit::Recipe& common);

}  // namespace autotune::tuner
