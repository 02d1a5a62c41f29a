#include "jit/compile/compiler.hpp"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <ctime>
#include <numeric>

#include "base/text.hpp"
#include "jit/compile/advice.hpp"
#include "jit/compile/compiler_output.hpp"
#include "jit/compile/cubin.hpp"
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

/// The CPU time of this thread, on which NVRTC works. Unlike the clock, it does not grow on a busy machine.
double thread_ms() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
}

/// Marks `binary` as batchable, and gives it a code that does not depend on the rest of `cubin`. Returns the
/// size of its instructions, or 0 and changes nothing if the cubin cannot be read.
std::uint64_t note_own_code(std::string_view cubin, Binary& binary) {
  const auto code = read_kernel_code(cubin, binary.entry);
  if (!code) return 0;
  binary.batchable = true;
  binary.code = cache::KeyBuilder("own code 1")
                    .add("kernel", code->digest)
                    .add("registers", binary.resources.registers)
                    .finish();
  return code->instruction_bytes;
}

/// The lines of `log` that mention `name`.
std::string lines_about(std::string_view log, const std::string& name) {
  std::vector<std::string> lines = split(log, "\n");
  std::erase_if(lines, [&](const std::string& line) { return line.find(name) == std::string::npos; });
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace

/// One call of NVRTC, and what it said.
struct Compiler::Run {
  Run(const Compiler& compiler, CompilerInput input, PrecompiledOpening* precompiled)
      : program(
            *compiler.api_,
            fmt::format("{}{}{}{}", input.translation.opening, precompiled != nullptr ? kEndOfOpening : "",
                        input.translation.library, input.translation.rest),
            input.translation.headers) {
    if (precompiled != nullptr)
      append(input.options, precompiled->options_to_use(*compiler.api_, input.translation, input.options));
    result = program.compile(input.options, input.expressions);
    log = program.log();
    diagnostics = shortened(read_diagnostics(log), 16384);
    if (result == NVRTC_ERROR_INVALID_OPTION)
      fail_input("{} refuses an option: {}", compiler.toolkit_.describe(), diagnostics);
    if (result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
      fail_environment("{} is incompletely installed: {}", compiler.toolkit_.describe(), diagnostics);
    if (result == NVRTC_SUCCESS) ptx = program.ptx();
  }

  /// The facts about one kernel of a program that compiled. Both arguments are among its expressions, but
  /// `signature` may be empty.
  [[nodiscard]] Binary describe(const std::string& kernel, const std::string& signature) const {
    Binary binary;
    binary.entry = program.lowered(kernel);
    binary.resources = read_resources(log, binary.entry);
    read_entry(ptx, binary);
    if (signature.empty()) return binary;
    const auto types = read_parameter_types(program.lowered(signature).c_str());
    if (types.size() == binary.parameters.size())
      for (std::size_t i = 0; i < types.size(); ++i) binary.parameters[i].type = types[i];
    return binary;
  }

  NvrtcProgram program;
  nvrtcResult result = NVRTC_SUCCESS;
  std::string log;
  std::string diagnostics;
  std::string ptx;
};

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

double Compiler::precompile(const TranslatedRecipe& variant, const std::string& target) const {
  if (!precompiled_ || variant.translation.opening.empty()) return 0;
  const double start = thread_ms();
  const CompilerInput input(variant.recipe, variant.translation, toolkit_, target);
  precompiled_->options_to_use(*api_, input.translation, input.options);
  return thread_ms() - start;
}

Binary Compiler::compile(const Recipe& recipe, const std::string& target) const {
  return compile(TranslatedRecipe{recipe, translate(recipe)}, target);
}

Binary Compiler::compile(const TranslatedRecipe& variant, const std::string& target) const {
  const auto& [recipe, translation] = variant;
  precompile(variant, target);
  const double start = thread_ms();
  Binary binary = compile_as(recipe, translation, target, precompiled_.get());
  // The translation guesses, and a wrong guess must not break a source that NVRTC takes as it is. An
  // assertion is how a source refuses a configuration, so that needs no second try.
  if (binary.outcome == Binary::Outcome::error && binary.log.find("static assertion") == std::string::npos) {
    Translation verbatim = translate_verbatim(recipe), first = translation;
    first.footprint.reset();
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
  if (run.result != NVRTC_SUCCESS) {
    Binary failed;
    failed.log = run.diagnostics;
    failed.outcome = run.result == NVRTC_ERROR_OUT_OF_MEMORY || tells_of_no_memory(run.log)
                         ? Binary::Outcome::interrupted
                     : run.result == NVRTC_ERROR_COMPILATION ? Binary::Outcome::error
                                                             : Binary::Outcome::died;
    if (auto reason = read_resource_refusal(run.log)) {
      failed.outcome = Binary::Outcome::over_limit;
      failed.log = std::move(*reason);
    }
    if (failed.log.empty()) failed.log = api_->error_string(run.result);
    failed.log += advice_on(translation, run.log);
    return failed;
  }

  Binary binary =
      run.describe(input.expressions[0], has_variable_templates(recipe) ? input.expressions.back() : "");
  binary.log = run.diagnostics;
  for (std::size_t i = 1; i <= recipe.symbols.size(); ++i)
    binary.symbols.push_back(run.program.lowered(input.expressions[i]));
  binary.image = is_ptx(target) ? run.ptx : run.program.cubin();
  binary.code = image_digest(binary);
  if (translation.footprint && is_self_contained(run.ptx, binary.entry, names_outside_kernels(run.ptx)))
    note_own_code(binary.image, binary);
  binary.batchable &= binary.log.empty();
  return binary;
}

BatchResult Compiler::compile(const std::vector<TranslatedRecipe>& members, const std::string& target) const {
  using enum BatchResult::Member::Fate;
  precompile(members.front(), target);
  const double start = thread_ms();
  CompilerInput input(members.front().recipe, batch_program(members), toolkit_, target);
  input.expressions.clear();
  for (std::size_t i = 0; i < members.size(); ++i) {
    input.expressions.push_back(member_name(i) + "::autotune_kernel()");
    input.expressions.push_back(fmt::format("&autotune_signature<{}::autotune_kernel_type>", member_name(i)));
  }
  const Run run(*this, input, precompiled_.get());
  BatchResult batch{std::vector<BatchResult::Member>(members.size())};
  const std::string messages = read_diagnostics(run.log);
  std::vector<std::string> said(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) said[i] = lines_about(messages, member_name(i));
  if (!messages.empty() && std::ranges::all_of(said, &std::string::empty)) return batch;

  if (run.result == NVRTC_SUCCESS) batch.image = run.program.cubin();
  const Words outside = names_outside_kernels(run.ptx);
  std::vector<double> sizes(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    auto& [fate, binary] = batch.members[i];
    if (said[i].find("uses too much shared data") != std::string::npos && said[i].starts_with("ptxas")) {
      fate = built;
      binary.outcome = Binary::Outcome::over_limit;
      binary.log = read_resource_refusal(said[i]).value_or(said[i]);
    } else if (said[i].empty() && run.result != NVRTC_SUCCESS) {
      fate = messages.empty() ? alone : again;
    } else if (said[i].empty()) {
      binary = run.describe(input.expressions[2 * i], input.expressions[2 * i + 1]);
      for (KernelParameter& parameter : binary.parameters)
        boost::erase_all(parameter.type, member_name(i) + "::");
      if (is_self_contained(run.ptx, binary.entry, outside))
        sizes[i] = static_cast<double>(note_own_code(batch.image, binary));
      fate = binary.batchable ? built : alone;
    }
  }
  // Half of the time is shared equally, and half by the size of the code.
  const double spent = thread_ms() - start, equal = 1 / static_cast<double>(members.size());
  const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  for (std::size_t i = 0; i < members.size(); ++i)
    batch.members[i].binary.compile_ms = spent * (equal + (total > 0 ? sizes[i] / total : equal)) / 2;
  return batch;
}

}  // namespace autotune::jit
