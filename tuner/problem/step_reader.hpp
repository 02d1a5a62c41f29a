// Reads what a spec says of its kernels and their launches. The spec must have its arguments and locals.
#pragma once

#include "tuner/problem/entry.hpp"

namespace autotune::tuner {

/// From `steps`, or else from `kernel` and `[launch]`.
std::vector<Step> read_steps(const Entry& root, const Spec& spec, const Names& names);

/// From `[verify]`, once the spec has its steps. Empty if that names no reference kernel.
std::optional<Step> read_reference(const Entry& verify, const Spec& spec, const Names& names);

}  // namespace autotune::tuner
