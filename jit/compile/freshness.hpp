#pragma once

#include "jit/compile/binary.hpp"
#include "jit/source/recipe.hpp"

// Whether a cached binary is still what a compile would give. Its key covers the source, the target and
// NVRTC. The rest is known only after a compile, so it stands in the binary's Provenance.
namespace autotune::jit {

/// It rises when the same source may get another meaning.
inline constexpr int kTranslationVersion = 2;

/// The Provenance of a compile that is made now, without what only nvcc's run can tell.
Provenance provenance_of(const Recipe& recipe, const Toolkit& toolkit);

/// A digest of the paths and the contents of `files`. It is empty if one of them cannot be read.
std::string digest_of_files(const std::vector<std::string>& files);

/// For a caller that can compile with `toolkit`.
bool is_fresh(const Binary& binary, const Recipe& recipe, const Toolkit& toolkit);

/// For a launch, which takes any compiler's binary. It is false only where this machine seems to be the one
/// that made the binary, or where the source may have meant something else to an earlier translation.
bool seems_fresh(const Binary& binary, const Recipe& recipe);

}  // namespace autotune::jit
