#pragma once

#include <map>

#include "jit/source/recipe.hpp"

namespace autotune::jit {

/// A recipe's source, as NVRTC gets it.
struct Translation {
  /// The toolkit's headers. It is the same for all of a kernel's configurations and has nothing of the
  /// user's in it, so it can be precompiled and never goes stale.
  std::string opening;
  std::string rest;
  std::map<std::string, std::string> headers;
  bool needs_toolkit = false;
  bool has_plain_functions = false;  ///< Functions without __device__ are to count as device code.
  std::set<std::string> host_names;  ///< Functions and variables that were left out.

  bool operator==(const Translation&) const = default;
};

/// Leaves out host code, supplies the standard library, and keeps the prelude's macros from the toolkit's
/// headers and from templates' parameters of the same name. They replace the source's own definitions.
Translation translate(const Recipe& recipe);

/// Does only what the prelude's macros need, and so makes no guess about the source.
Translation translate_verbatim(const Recipe& recipe);

}  // namespace autotune::jit
