#include "jit/compile/nvrtc.hpp"

#include "base/fail.hpp"

namespace autotune::jit {

Nvrtc::Nvrtc(const SharedLibrary& library) {
#define AUTOTUNE_LOAD(member, function) library.require(member, #function);
  AUTOTUNE_NVRTC_FUNCTIONS(AUTOTUNE_LOAD)
#undef AUTOTUNE_LOAD
}

void Nvrtc::check(nvrtcResult result) const {
  if (result != NVRTC_SUCCESS) fail_environment("NVRTC failed: {}", error_string(result));
}

NvrtcProgram::NvrtcProgram(const Nvrtc& api, const std::string& text,
                           const std::map<std::string, std::string>& headers)
    : api_(api) {
  std::vector<const char*> names, texts;
  names.reserve(headers.size());
  texts.reserve(headers.size());
  for (const auto& [name, contents] : headers) {
    names.push_back(name.c_str());
    texts.push_back(contents.c_str());
  }
  api.check(api.create(&handle_, text.c_str(), "/dev/null/autotune/program", static_cast<int>(names.size()),
                       texts.data(), names.data()));
}

nvrtcResult NvrtcProgram::compile(const std::vector<std::string>& options,
                                  const std::vector<std::string>& expressions) {
  for (const std::string& expression : expressions) api_.check(api_.add_name(handle_, expression.c_str()));
  std::vector<const char*> words = mapped(options, [](const std::string& option) { return option.c_str(); });
  return api_.compile(handle_, static_cast<int>(words.size()), words.data());
}

std::string NvrtcProgram::lowered(const std::string& expression) const {
  const char* name = nullptr;
  api_.check(api_.lowered_name(handle_, expression.c_str(), &name));
  return name;
}

std::string NvrtcProgram::log() const {
  std::string text = fetch(api_.log_size, api_.get_log);
  std::erase(text, '\0');  // One stands between the assembler's statistics and its errors.
  return text;
}

std::string NvrtcProgram::fetch(decltype(Nvrtc::log_size) get_size, decltype(Nvrtc::get_log) get) const {
  std::size_t size = 0;
  api_.check(get_size(handle_, &size));
  std::string bytes(size, '\0');
  if (size > 0) api_.check(get(handle_, bytes.data()));
  return bytes;
}

}  // namespace autotune::jit
