#include "jit/compile/compiler.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "jit/compile/advice.hpp"
#include "jit/compile/compiler_output.hpp"
#include "jit/compile/precompiled.hpp"

namespace autotune::jit {
namespace {

SharedLibrary open_nvrtc(const Environment& environment, const Device& device) {
  std::string why;
  for (const fs::path& candidate : nvrtc_candidates(environment, device))
    if (auto library = SharedLibrary::open(candidate, why)) return *library;
  if (!environment.nvrtc.empty())
    fail_environment("no NVRTC: AUTOTUNE_NVRTC names one that does not load ({}). Correct or unset it", why);
  fail_environment(
      "no NVRTC: libnvrtc.so.13 and .12 are not in CUDA_HOME, /usr/local/cuda, NVIDIA's wheels or the "
      "library path. Install the CUDA toolkit or `pip install nvidia-cuda-nvrtc`, or name the library in "
      "AUTOTUNE_NVRTC");
}

bool has_variable_templates(const Recipe& recipe) {
  return std::ranges::none_of(recipe.options, [](const std::string& option) {
    return option.ends_with("c++11") || option.ends_with("c++03");
  });
}

}  // namespace

Compiler::Compiler(const Environment& environment, const Device& device) {
  const SharedLibrary library = open_nvrtc(environment, device);
  api_ = std::make_shared<Nvrtc>(library);
  int major = 0, minor = 0, count = 0;
  api_->check(api_->version(&major, &minor));
  toolkit_.path = library.path().string();
  toolkit_.version = major * 1000 + minor * 10;
  if (major < 12) fail_environment("{} is too old: autotune needs NVRTC 12 or later", toolkit_.describe());
  api_->check(api_->count_archs(&count));
  toolkit_.architectures.resize(static_cast<std::size_t>(count));
  api_->check(api_->get_archs(toolkit_.architectures.data()));
  find_headers(environment, toolkit_);

  // NVRTC opens this by its bare name, which the loader does not find in a wheel or a conda prefix.
  std::string ignored;
  SharedLibrary::open(library.path().parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor),
                      ignored);
}

void Compiler::precompile_in(const fs::path& folder) {
  if (toolkit_.version >= 12080) precompiled_ = std::make_shared<PrecompiledOpening>(folder);
}

CompilerInput::CompilerInput(const Recipe& recipe, Translation translated, const Toolkit& toolkit,
                             const std::string& target)
    : translation(std::move(translated)),
      options{"--gpu-architecture=" + target, "--ptxas-options=-v"},
      expressions{recipe.kernel} {
  // NVRTC's own cache starts the driver, and loses the assembler's log on a hit.
  if (toolkit.version >= 12090) options.emplace_back("--no-cache");
  if (recipe.minimal && translation.opening.empty() && toolkit.version >= 12040)
    options.emplace_back("--minimal");
  if (translation.has_plain_functions) options.emplace_back("--device-as-default-execution-space");
  if (translation.needs_toolkit)
    for (const std::string& folder : toolkit.include_folders) options.push_back("--include-path=" + folder);
  options.insert(options.end(), recipe.options.begin(), recipe.options.end());

  for (const std::string& symbol : recipe.symbols) expressions.push_back("&" + symbol);
  if (!has_variable_templates(recipe)) return;
  // The mangled name of this variable spells the kernel's parameter types, even for an extern "C" kernel.
  translation.rest += "template <class autotune_type> __device__ char autotune_signature;\n";
  expressions.push_back(fmt::format("&autotune_signature<decltype({})>", recipe.kernel));
}

Binary Compiler::compile(const Recipe& recipe, const std::string& target) const {
  const auto start = Clock::now();
  const Translation translation = translate(recipe);
  Binary binary = run_nvrtc(recipe, translation, target, precompiled_.get());
  // The translation guesses, and a wrong guess must not break a source that NVRTC takes as it is. An
  // assertion is how a source refuses a configuration, so that needs no second try.
  if (binary.outcome == Binary::Outcome::error && binary.log.find("static assertion") == std::string::npos)
    if (const Translation verbatim = translate_verbatim(recipe); verbatim != translation)
      if (Binary second = run_nvrtc(recipe, verbatim, target, nullptr);
          second.ok() || second.outcome == Binary::Outcome::over_limit) {
        binary = std::move(second);
        binary.verbatim = true;
      }
  binary.compile_ms = 1e3 * seconds_since(start);
  return binary;
}

Binary Compiler::run_nvrtc(const Recipe& recipe, const Translation& translation, const std::string& target,
                           PrecompiledOpening* precompiled) const {
  auto [source, options, expressions] = CompilerInput(recipe, translation, toolkit_, target);
  if (precompiled != nullptr) {
    for (std::string& option : precompiled->options_to_use(*api_, translation, options))
      options.push_back(std::move(option));
    source.opening += kEndOfOpening;
  }
  NvrtcProgram program(*api_, source.opening + source.rest, source.headers);
  const nvrtcResult result = program.compile(options, expressions);
  const std::string log = program.log();

  Binary binary;
  binary.log = read_diagnostics(log);
  if (result == NVRTC_ERROR_INVALID_OPTION)
    fail_input("{} refuses an option: {}", toolkit_.describe(), binary.log);
  if (result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
    fail_environment("{} is incompletely installed: {}", toolkit_.describe(), binary.log);
  if (result != NVRTC_SUCCESS) {
    binary.outcome = result == NVRTC_ERROR_OUT_OF_MEMORY || tells_of_no_memory(log)
                         ? Binary::Outcome::interrupted
                     : result == NVRTC_ERROR_COMPILATION ? Binary::Outcome::error
                                                         : Binary::Outcome::died;
    if (auto reason = read_resource_refusal(log)) {
      binary.outcome = Binary::Outcome::over_limit;
      binary.log = std::move(*reason);
    }
    if (binary.log.empty()) binary.log = api_->error_string(result);
    binary.log += advice_on(translation, log);
    return binary;
  }

  binary.entry = program.lowered(expressions[0]);
  for (std::size_t i = 1; i <= recipe.symbols.size(); ++i)
    binary.symbols.push_back(program.lowered(expressions[i]));
  binary.resources = read_resources(log, binary.entry);
  std::string ptx = program.ptx();
  read_entry(ptx, binary);
  if (has_variable_templates(recipe)) {
    const auto types = read_parameter_types(program.lowered(expressions.back()).c_str());
    if (types.size() == binary.parameters.size())
      for (std::size_t i = 0; i < types.size(); ++i) binary.parameters[i].type = types[i];
  }
  binary.image = is_ptx(target) ? std::move(ptx) : program.cubin();
  binary.code = code_digest(binary);
  return binary;
}

}  // namespace autotune::jit
