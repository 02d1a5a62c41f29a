#include "jit/compiler.hpp"

#include <nvrtc.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "jit/compiler_output.hpp"
#include "jit/shared_library.hpp"

#define AUTOTUNE_NVRTC_FUNCTIONS(X)         \
  X(version, nvrtcVersion)                  \
  X(count_archs, nvrtcGetNumSupportedArchs) \
  X(get_archs, nvrtcGetSupportedArchs)      \
  X(error_string, nvrtcGetErrorString)      \
  X(create, nvrtcCreateProgram)             \
  X(destroy, nvrtcDestroyProgram)           \
  X(add_name, nvrtcAddNameExpression)       \
  X(compile, nvrtcCompileProgram)           \
  X(lowered_name, nvrtcGetLoweredName)      \
  X(log_size, nvrtcGetProgramLogSize)       \
  X(get_log, nvrtcGetProgramLog)            \
  X(ptx_size, nvrtcGetPTXSize)              \
  X(get_ptx, nvrtcGetPTX)                   \
  X(cubin_size, nvrtcGetCUBINSize)          \
  X(get_cubin, nvrtcGetCUBIN)

namespace autotune::jit {

struct Compiler::Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a declarator.
#define AUTOTUNE_DECLARE(member, function) decltype(&::function) member = nullptr;
  AUTOTUNE_NVRTC_FUNCTIONS(AUTOTUNE_DECLARE)
#undef AUTOTUNE_DECLARE

  explicit Api(const SharedLibrary& library) {
#define AUTOTUNE_LOAD(member, function) library.require(member, #function);
    AUTOTUNE_NVRTC_FUNCTIONS(AUTOTUNE_LOAD)
#undef AUTOTUNE_LOAD
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) fail_environment("NVRTC failed: {}", error_string(result));
  }

  std::string fetch(nvrtcProgram program, decltype(log_size) get_size, decltype(get_log) get) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get(program, bytes.data()));
    return bytes;
  }

  std::string lowered(nvrtcProgram program, const std::string& expression) const {
    const char* name = nullptr;
    check(lowered_name(program, expression.c_str(), &name));
    return name;
  }
};

namespace {

SharedLibrary open_nvrtc(const Environment& environment, const Device& device) {
  std::string why;
  for (const fs::path& candidate : nvrtc_candidates(environment, device))
    if (auto library = SharedLibrary::open(candidate, why)) return *library;
  if (!environment.nvrtc.empty())
    fail_environment("no NVRTC: AUTOTUNE_NVRTC names one that does not load ({}). Correct or unset it", why);
  fail_environment(
      "no NVRTC: libnvrtc.so.13 and .12 are not in CUDA_HOME, /usr/local/cuda, NVIDIA's wheels or the "
      "library path. "
      "Install the CUDA toolkit or `pip install nvidia-cuda-nvrtc`, or name the library in AUTOTUNE_NVRTC");
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

/// The file's text, marked so that the log shows the user's own name and line numbers.
std::string with_own_name(const SourceFile& file) {
  std::string name = file.name;
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
  return fmt::format("#line 1 \"{}\"\n{}\n", name, file.text);
}

bool has_variable_templates(const Recipe& recipe) {
  return std::none_of(recipe.options.begin(), recipe.options.end(), [](const std::string& option) {
    return option.ends_with("c++11") || option.ends_with("c++03");
  });
}

}  // namespace

Compiler::Compiler(const Environment& environment, const Device& device) {
  const SharedLibrary library = open_nvrtc(environment, device);
  api_ = std::make_shared<Api>(library);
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

std::vector<std::string> Compiler::options_for(const Recipe& recipe, const std::string& target) const {
  std::vector<std::string> options{"--gpu-architecture=" + target, "--ptxas-options=-v"};
  // NVRTC's own cache starts the driver, and loses the assembler's log on a hit.
  if (toolkit_.version >= 12090) options.emplace_back("--no-cache");
  if (recipe.minimal && toolkit_.version >= 12040) options.emplace_back("--minimal");
  if (recipe.sources->uses_toolkit)
    for (const std::string& folder : toolkit_.include_folders) options.push_back("--include-path=" + folder);
  options.insert(options.end(), recipe.options.begin(), recipe.options.end());
  return options;
}

Binary Compiler::compile(const Recipe& recipe, const std::string& target) const {
  const auto start = Clock::now();
  const Sources& sources = *recipe.sources;
  std::vector<std::string> names, texts;
  for (std::size_t i = 0; i < sources.files.size(); ++i) {
    names.push_back(virtual_path(i));
    texts.push_back(with_own_name(sources.files[i]));
  }
  for (const auto& [name, index] : sources.aliases) {
    names.push_back(name);
    texts.push_back(fmt::format("#include \"{}\"\n", virtual_path(index)));
  }
  std::string text = fmt::format("#line 1 \"(parameters)\"\n{}#include \"{}\"\n", recipe.prelude, names[0]);
  std::vector<std::string> expressions{recipe.kernel};
  for (const std::string& symbol : recipe.symbols) expressions.push_back("&" + symbol);
  // The mangled name of this variable spells the kernel's parameter types, even for an extern "C" kernel.
  const bool typed = has_variable_templates(recipe);
  if (typed) {
    text += "template <class autotune_type> __device__ char autotune_signature;\n";
    expressions.push_back(fmt::format("&autotune_signature<decltype({})>", recipe.kernel));
  }

  nvrtcProgram program = nullptr;
  api_->check(api_->create(&program, text.c_str(), "/dev/null/autotune/program",
                           static_cast<int>(names.size()), c_strings(texts).data(), c_strings(names).data()));
  const std::unique_ptr<nvrtcProgram, decltype(api_->destroy)> owner(&program, api_->destroy);
  for (const std::string& expression : expressions) api_->check(api_->add_name(program, expression.c_str()));
  const std::vector<std::string> options = options_for(recipe, target);
  const nvrtcResult result =
      api_->compile(program, static_cast<int>(options.size()), c_strings(options).data());
  std::string log = api_->fetch(program, api_->log_size, api_->get_log);
  std::erase(log, '\0');  // One stands between the assembler's statistics and its errors.

  Binary binary;
  binary.log = read_diagnostics(log);
  binary.compile_ms = 1e3 * seconds_since(start);
  if (result == NVRTC_ERROR_INVALID_OPTION)
    fail_input("{} refuses an option: {}", toolkit_.describe(), binary.log);
  if (result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
    fail_environment("{} is incompletely installed: {}", toolkit_.describe(), binary.log);
  if (result != NVRTC_SUCCESS) {
    binary.outcome = result == NVRTC_ERROR_COMPILATION ? Binary::Outcome::error : Binary::Outcome::died;
    if (auto reason = read_resource_refusal(log)) {
      binary.outcome = Binary::Outcome::over_limit;
      binary.log = std::move(*reason);
    }
    if (binary.log.empty()) binary.log = api_->error_string(result);
    return binary;
  }

  binary.entry = api_->lowered(program, expressions[0]);
  for (std::size_t i = 1; i <= recipe.symbols.size(); ++i)
    binary.symbols.push_back(api_->lowered(program, expressions[i]));
  binary.resources = read_resources(log, binary.entry);
  std::string ptx = api_->fetch(program, api_->ptx_size, api_->get_ptx);
  read_entry(ptx, binary);
  if (typed) {
    const auto types = read_parameter_types(api_->lowered(program, expressions.back()).c_str());
    if (types.size() == binary.parameters.size())
      for (std::size_t i = 0; i < types.size(); ++i) binary.parameters[i].type = types[i];
  }
  binary.image =
      target.starts_with("sm_") ? api_->fetch(program, api_->cubin_size, api_->get_cubin) : std::move(ptx);
  return binary;
}

}  // namespace autotune::jit
