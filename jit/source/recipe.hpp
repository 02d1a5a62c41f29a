#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cache/key.hpp"
#include "jit/cuda/toolkit.hpp"
#include "jit/source/sources.hpp"

namespace autotune::jit {

/// Everything that decides a binary, besides the target and the compiler.
struct Recipe {
  std::shared_ptr<Sources> sources;  ///< Never changed once shared.
  std::string prelude;               ///< Definitions that go before the main file.
  std::string kernel;                ///< A C++ name, such as "axpy" or "ns::axpy<float, 4>".
  std::vector<std::string> symbols;  ///< Device variables whose lowered names are wanted.
  std::vector<std::string> options;
  bool minimal = false;  ///< The source needs no runtime or texture declarations, which are slow to parse.
  std::string target_request;  ///< See target.hpp.
  std::string compiler;  ///< "nvrtc" or "nvcc" for that one alone. Empty lets nvcc take what NVRTC cannot.
  /// Where nvcc finds the headers that `sources` leaves out, such as PyTorch's. Its binaries list what it
  /// read.
  std::vector<std::string> include_folders;

  [[nodiscard]] std::string digest() const;
  [[nodiscard]] cache::BinaryKey key(const Toolkit& toolkit, const std::string& target) const;
};

/// The compiler that made a binary. Its encoding is BinaryKey::compiler, and so a part of the cache's format.
struct CompilerId {
  int version = 0;                     ///< As in Toolkit.
  std::optional<std::string> headers;  ///< The version of the toolkit's headers, if the source includes any.

  [[nodiscard]] std::string encode() const;
  /// The `version` of what `encode` made; 0 for any other text.
  static int version_in(const std::string& encoded);
};

}  // namespace autotune::jit
