#pragma once

#include <memory>
#include <string>

#include "jit/compile/binary.hpp"
#include "jit/source/translation.hpp"

namespace autotune::jit {

struct Nvrtc;
class PrecompiledOpening;

/// NVRTC, loaded into this process. Thread-safe, though threads compile little faster than one does.
class Compiler {
 public:
  /// Loads the NVRTC that suits `device` best. Throws an environment Error, with the remedy, if none loads.
  Compiler(const Environment& environment, const Device& device);

  [[nodiscard]] const Toolkit& toolkit() const { return toolkit_; }

  /// Precompiles the toolkit's headers from now on, in `folder`. That pays for a process that compiles many
  /// variants, which must then do so on one thread.
  void precompile_in(const fs::path& folder);

  /// A source that does not compile is an outcome. Options that NVRTC refuses throw an input Error.
  [[nodiscard]] Binary compile(const Recipe& recipe, const std::string& target) const;

 private:
  [[nodiscard]] Binary compile(const Recipe& recipe, const Translation& translation,
                               const std::string& target, PrecompiledOpening* precompiled) const;
  [[nodiscard]] std::vector<std::string> options_for(const Recipe& recipe, const Translation& translation,
                                                     const std::string& target) const;

  std::shared_ptr<const Nvrtc> api_;
  std::shared_ptr<PrecompiledOpening> precompiled_;
  Toolkit toolkit_;
};

}  // namespace autotune::jit
