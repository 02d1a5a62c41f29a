#include "jit/compile/precompiled.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace autotune::jit {

std::string opening_key(const Translation& translation, const std::vector<std::string>& options) {
  std::string key = fmt::format("{}{}", translation.opening, fmt::join(options, "\n"));
  for (const auto& [name, text] : translation.headers)
    if (!is_virtual_path(name)) key += name + text;
  return key;
}

std::vector<std::string> PrecompiledOpening::options_to_use(const Nvrtc& api, const Translation& translation,
                                                            std::vector<std::string> options) {
  // Even a light header, such as <cuda_fp16.h>, repays the file by the third variant.
  if (translation.opening.empty()) return {};
  std::string key = opening_key(translation, options);
  if (key != key_) {
    key_ = std::move(key);
    file_ = Descriptor();
    mkdir(folder_.c_str(), 0700);
    const fs::path path = folder_ / fmt::format("{}.pch", getpid());
    options.push_back("--create-pch=" + path.string());
    // If this fails, say on a full disk, the variants are only slower to compile.
    NvrtcProgram program(api, translation.opening + std::string(kEndOfOpening), translation.headers);
    if (program.compile(options) == NVRTC_SUCCESS)
      file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    unlink(path.c_str());
  }
  if (file_.get() < 0) return {};
  return {fmt::format("--use-pch=/proc/self/fd/{}", file_.get()), "--pch-messages=false"};
}

}  // namespace autotune::jit
