#pragma once

#include "jit/source/macros.hpp"
#include "jit/source/outline.hpp"
#include "jit/source/sources.hpp"

namespace autotune::jit {

/// What a walk through one file's directives has found.
struct WalkedFile {
  std::vector<Tokens> pieces;  ///< As `split_at_directives` gives them.
  std::vector<int> visits;  ///< How often the compiler may read each piece, over all configurations and GPUs.

  /// The uses of the source's own macros outside functions, each with the text that it is sure to stand for.
  struct Expansion {
    std::size_t piece;
    std::string_view use;
    std::string text;
  };
  std::vector<Expansion> expansions;

  /// It tests for NVRTC, and so tells that from nvcc on purpose.
  bool knows_nvrtc = false;
};

/// Follows the includes and conditions of `sources` as nvcc would. A condition that depends on the GPU, the
/// toolkit or one of `parameters` may go either way. `options` are the spec's.
std::vector<WalkedFile> walk(const Sources& sources, const Words& parameters,
                             const std::vector<std::string>& options);

}  // namespace autotune::jit
