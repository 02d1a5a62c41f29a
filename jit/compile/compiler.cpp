#include "jit/compile/compiler.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "jit/compile/advice.hpp"
#include "jit/compile/compiler_output.hpp"
#include "jit/compile/cubin.hpp"
#include "jit/compile/freshness.hpp"
#include "jit/compile/nvcc.hpp"
#include "jit/compile/ptx.hpp"
#include "jit/compile/run.hpp"
#include "jit/source/options.hpp"
#include "jit/source/standard_library.hpp"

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
  const int version = language_version(recipe.options);
  return version != 11 && version != 3;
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
  toolkit_.nvcc = find_nvcc(environment, toolkit_);

  // NVRTC opens this by its bare name, which the loader does not find in a wheel or a conda prefix.
  std::string ignored;
  SharedLibrary::open(library.path().parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor),
                      ignored);
}

void Compiler::precompile_in(const fs::path& folder) {
  if (can_precompile(toolkit_)) precompiled_ = std::make_shared<PrecompiledOpening>(folder);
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
  if (translation.has_wide_integers &&
      std::ranges::count(parse_options(recipe.options), "device-int128", &Option::name) == 0)
    options.emplace_back("--device-int128");
  if (translation.has_plain_functions) options.emplace_back("--device-as-default-execution-space");
  if (translation.needs_toolkit)
    for (const std::string& folder : toolkit.include_folders) options.push_back("--include-path=" + folder);
  append(options, nvrtc_options(recipe.options));
  if (translation.needs_toolkit && translation.has_host_integers)
    for (const std::string& folder : toolkit.include_folders)
      for (const char* header : {"cuda/std/cstdint", "cuda/std/detail/libcxx/include/cstdint"})
        if (const fs::path path = fs::path(folder) / header; is_plain_file(path))
          translation.headers.emplace(header, with_host_integers(read_file(path, kMaxSourceBytes)));

  for (const std::string& symbol : recipe.symbols) expressions.push_back("&" + symbol);
  if (!has_variable_templates(recipe)) return;
  // The mangled name of this variable spells the kernel's parameter types, even for an extern "C" kernel.
  translation.rest += "template <class autotune_type> __device__ char autotune_signature;\n";
  expressions.push_back(fmt::format("&autotune_signature<decltype({})>", recipe.kernel));
}

double Compiler::precompile(const TranslatedRecipe& variant, const std::string& target) const {
  if (!precompiled_ || variant.translation.opening.empty() || variant.recipe.compiler == "nvcc") return 0;
  const double start = thread_ms();
  const CompilerInput input(variant.recipe, variant.translation, toolkit_, target);
  precompiled_->options_to_use(*api_, input.translation, input.options);
  return thread_ms() - start;
}

Binary Compiler::compile(const Recipe& recipe, const std::string& target) const {
  return compile(TranslatedRecipe{recipe, translate(recipe)}, target);
}

Binary Compiler::compile(const TranslatedRecipe& variant, const std::string& target) const {
  const Recipe& recipe = variant.recipe;
  if (recipe.compiler == "nvcc") return compile_with_nvcc(recipe, toolkit_, target);
  Binary first = compile_with_nvrtc(variant, target);
  first.provenance = provenance_of(recipe, toolkit_);
  if (first.outcome != Binary::Outcome::error || !recipe.compiler.empty() || toolkit_.nvcc.empty() ||
      !may_suit_nvcc(recipe, first.log))
    return first;
  try {
    Binary second = compile_with_nvcc(recipe, toolkit_, target);
    second.compile_ms += first.compile_ms;
    if (second.outcome == Binary::Outcome::error) second.log = both_logs(first.log, second.log);
    if (second.ok())
      second.log = fmt::format("NVRTC did not take it: {}\n{}", first_error(first.log), second.log);
    return second;
  } catch (const Error& error) {
    first.log += fmt::format("\nnote: nvcc could not try it: {}", error.what());
    first.provenance.setting.clear();  // So the next compile tries again.
    return first;
  }
}

Binary Compiler::compile_with_nvrtc(const TranslatedRecipe& variant, const std::string& target) const {
  const auto& [recipe, translation] = variant;
  precompile(variant, target);
  const double start = thread_ms();
  Binary binary = compile_as(recipe, translation, target, precompiled_.get());
  // The translation guesses, and a wrong guess must not break a source that NVRTC takes as it is. An
  // assertion is how a source refuses a configuration, so that needs no second try.
  if (binary.outcome == Binary::Outcome::error && binary.log.find("static assertion") == std::string::npos) {
    Translation verbatim = translate(recipe, Dialect::verbatim), first = translation;
    first.footprint.reset();
    first.has_host_integers &= first.needs_toolkit;
    if (verbatim != first)
      if (Binary second = compile_as(recipe, verbatim, target, nullptr);
          second.ok() || second.outcome == Binary::Outcome::over_limit) {
        binary = std::move(second);
        binary.verbatim = true;
      }
  }
  binary.compile_ms = thread_ms() - start;
  return binary;
}

Binary Compiler::compile_as(const Recipe& recipe, const Translation& translation, const std::string& target,
                            PrecompiledOpening* precompiled) const {
  const CompilerInput input(recipe, translation, toolkit_, target);
  const Run run(*this, input, precompiled);
  if (!run.ok()) {
    Binary failed = read_failure(run.log);
    if (run.result != NVRTC_ERROR_COMPILATION && failed.outcome == Binary::Outcome::error)
      failed.outcome =
          run.result == NVRTC_ERROR_OUT_OF_MEMORY ? Binary::Outcome::interrupted : Binary::Outcome::died;
    if (failed.log.empty()) failed.log = api_->error_string(run.result);
    failed.log += advice_on(translation, run.log);
    return failed;
  }

  Binary binary =
      run.describe(input.expressions[0], has_variable_templates(recipe) ? input.expressions.back() : "");
  read_resources(run.log, binary);
  binary.log = shortened(run.diagnostics, kLongestLog);
  for (std::size_t i = 1; i <= recipe.symbols.size(); ++i)
    binary.symbols.push_back(run.program.lowered(input.expressions[i]));
  binary.image = is_ptx(target) ? run.ptx : run.program.cubin();
  binary.code = image_digest(binary);
  if (!translation.footprint) return binary;
  const std::vector<PtxKernel> kernels = read_kernels(run.ptx);
  const auto own = std::ranges::find(kernels, binary.entry, &PtxKernel::name);
  if (own != kernels.end() && own->self_contained && use_own_code(binary.image, binary) > 0)
    binary.batchable = binary.log.empty() && std::ranges::all_of(kernels, &PtxKernel::self_contained);
  return binary;
}

}  // namespace autotune::jit
