#pragma once

#include <memory>
#include <string>

#include "jit/compile/backend.hpp"
#include "jit/compile/batch.hpp"

namespace autotune::jit {

struct Nvrtc;
class PrecompiledOpening;

/// All that NVRTC is given for one compile. Working it out needs no NVRTC.
struct CompilerInput {
  CompilerInput(const Recipe& recipe, Translation translated, const Toolkit& toolkit,
                const std::string& target);

  Translation translation;
  std::vector<std::string> options;  ///< The first names the target.
  /// What NVRTC is to give lowered names for: the kernel, its symbols, and where the language's version
  /// allows it, a variable whose name spells the kernel's parameter types.
  std::vector<std::string> expressions;
};

/// NVRTC, loaded into this process, and nvcc for what NVRTC refuses. Thread-safe, though threads compile
/// little faster than one does.
class Compiler final : public CompileBackend {
 public:
  /// Loads the NVRTC that suits `device` best. Throws an environment Error, with the remedy, if none loads.
  Compiler(const Environment& environment, const Device& device);

  [[nodiscard]] const Toolkit& toolkit() const override { return toolkit_; }

  /// Precompiles the toolkit's headers from now on, in `folder`. That pays for a process that compiles many
  /// variants, which must then do so on one thread.
  void precompile_in(const fs::path& folder);

  /// Precompiles the variant's opening now, if its compile would. Returns the milliseconds of CPU time spent.
  double precompile(const TranslatedRecipe& variant, const std::string& target) const;

  [[nodiscard]] Binary compile(const Recipe& recipe, const std::string& target) const override;
  [[nodiscard]] Binary compile(const TranslatedRecipe& variant, const std::string& target) const;

  /// Compiles at most kLargestBatch variants as one program, for a target that is not PTX. They must suit
  /// `batch_program`, and their recipes may differ only in the prelude.
  [[nodiscard]] BatchResult compile(const std::vector<TranslatedRecipe>& members,
                                    const std::string& target) const;

 private:
  struct Run;
  class Batch;

  [[nodiscard]] Binary compile_with_nvrtc(const TranslatedRecipe& variant, const std::string& target) const;
  [[nodiscard]] Binary compile_as(const Recipe& recipe, const Translation& translation,
                                  const std::string& target, PrecompiledOpening* precompiled) const;

  std::shared_ptr<const Nvrtc> api_;
  std::shared_ptr<PrecompiledOpening> precompiled_;
  Toolkit toolkit_;
};

}  // namespace autotune::jit
