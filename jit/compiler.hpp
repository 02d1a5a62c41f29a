#pragma once

#include <memory>
#include <string>

#include "jit/binary.hpp"
#include "jit/recipe.hpp"
#include "jit/toolkit.hpp"

namespace autotune::jit {

/// NVRTC, loaded into this process. Thread-safe, though threads compile little faster than one does.
class Compiler {
 public:
  /// Loads the NVRTC that suits `device` best. Throws an environment Error, with the remedy, if none loads.
  Compiler(const Environment& environment, const Device& device);

  [[nodiscard]] const Toolkit& toolkit() const { return toolkit_; }

  /// A source that does not compile is an outcome. Options that NVRTC refuses throw an input Error.
  [[nodiscard]] Binary compile(const Recipe& recipe, const std::string& target) const;

 private:
  struct Api;

  [[nodiscard]] std::vector<std::string> options_for(const Recipe& recipe, const std::string& target) const;

  std::shared_ptr<const Api> api_;
  Toolkit toolkit_;
};

}  // namespace autotune::jit
