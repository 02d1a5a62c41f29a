#pragma once

namespace autotune::jit {

/// How much of a source a translation changes.
enum class Dialect {
  adapted,   ///< For NVRTC, without host code and with the standard library.
  verbatim,  ///< For NVRTC, with no guess about the source.
  nvcc,
};

}  // namespace autotune::jit
