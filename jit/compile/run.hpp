#pragma once

#include "jit/compile/compiler.hpp"
#include "jit/compile/precompiled.hpp"

namespace autotune::jit {

/// The CPU time of this thread, on which NVRTC works. Unlike the clock, it does not grow on a busy machine.
double thread_ms();

/// One call of NVRTC, and what it said.
struct Compiler::Run {
  enum class Output { as_targeted, ptx_only };

  /// Throws an Error if the fault is with an option or with the installation.
  Run(const Compiler& compiler, CompilerInput input, PrecompiledOpening* precompiled,
      Output output = Output::as_targeted);

  [[nodiscard]] bool ok() const { return result == NVRTC_SUCCESS; }

  /// The entry, parameters and launch bounds of one kernel of a program that compiled. Both arguments are
  /// among its expressions, but `signature` may be empty.
  [[nodiscard]] Binary describe(const std::string& kernel, const std::string& signature) const;

  NvrtcProgram program;
  nvrtcResult result = NVRTC_SUCCESS;
  std::string log;
  std::string diagnostics;  ///< The log without the assembler's statistics.
  std::string ptx;          ///< Empty unless it compiled.
};

}  // namespace autotune::jit
