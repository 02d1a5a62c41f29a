#include "jit/compile/run.hpp"

#include <ctime>

#include "base/fail.hpp"
#include "jit/compile/compiler_output.hpp"

namespace autotune::jit {

double thread_ms() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
}

Compiler::Run::Run(const Compiler& compiler, CompilerInput input, PrecompiledOpening* precompiled,
                   Output output)
    : program(*compiler.api_,
              fmt::format("{}{}{}{}", input.translation.opening, precompiled != nullptr ? kEndOfOpening : "",
                          input.translation.library, input.translation.rest),
              input.translation.headers) {
  if (precompiled != nullptr)
    for (std::string& option : precompiled->options_to_use(*compiler.api_, input.translation, input.options))
      input.options.push_back(std::move(option));
  // The header that was precompiled for "sm_90" serves "compute_90" too.
  if (output == Output::ptx_only) input.options[0].replace(input.options[0].find("sm_"), 2, "compute");
  result = program.compile(input.options, input.expressions);
  log = program.log();
  diagnostics = read_diagnostics(log);
  if (result == NVRTC_ERROR_INVALID_OPTION)
    fail_input("{} refuses an option: {}", compiler.toolkit_.describe(), diagnostics);
  if (result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
    fail_environment("{} is incompletely installed: {}", compiler.toolkit_.describe(), diagnostics);
  if (ok()) ptx = program.ptx();
}

Binary Compiler::Run::describe(const std::string& kernel, const std::string& signature) const {
  Binary binary;
  binary.entry = program.lowered(kernel);
  read_entry(ptx, binary);
  if (!signature.empty()) read_signature(program.lowered(signature), binary);
  return binary;
}

}  // namespace autotune::jit
