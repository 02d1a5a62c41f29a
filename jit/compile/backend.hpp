#pragma once

#include "jit/compile/binary.hpp"
#include "jit/source/recipe.hpp"

namespace autotune::jit {

/// A place where recipes are compiled, such as NVRTC in this process or in a worker process.
class CompileBackend {
 public:
  virtual ~CompileBackend() = default;

  [[nodiscard]] virtual const Toolkit& toolkit() const = 0;

  /// A source that does not compile gives a Binary that says why. A refused option throws an input Error.
  [[nodiscard]] virtual Binary compile(const Recipe& recipe, const std::string& target) const = 0;
};

}  // namespace autotune::jit
