#pragma once

#include "jit/source/sources.hpp"
#include "jit/source/tokens.hpp"

namespace autotune::jit {

/// The text of each of the files, with the same lines, made fit for NVRTC and for an outline:
///
/// - The host's macros have their private names, and `__has_include` finds the standard library.
/// - An attribute that matters, and that NVRTC would ignore, is an error.
/// - With `prune`, a branch that no configuration takes is an #error, so a wrong judgement cannot go unseen.
/// - With `prune`, the source's own macros are expanded outside functions, a `throw` traps, and the
///   functions of `has_own_overloads` have their private names.
std::vector<std::string> simplified(const Sources& sources, const Words& parameters,
                                    const std::vector<std::string>& options, bool prune);

}  // namespace autotune::jit
