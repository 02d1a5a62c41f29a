#include "jit/precompiled.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"

namespace autotune::jit {
namespace {

/// These take 0.2 to 3 s to parse. The others, <cuda_fp16.h> among them, take less than a file would to
/// write.
bool is_heavy(std::string_view opening) {
  for (const std::string& word : split(opening, "<>\"\n"))
    for (const std::string_view start : {"cuda/", "cub/", "thrust/", "cooperative_groups", "curand_kernel"})
      if (word.starts_with(start) &&
          !is_any_of(word, {"cuda/std/cstdint", "cuda/std/climits", "cuda/std/cfloat"}))
        return true;
  return false;
}

}  // namespace

std::vector<std::string> PrecompiledOpening::options_to_use(const Nvrtc& api, const Translation& translation,
                                                            std::vector<std::string> options) {
  if (!is_heavy(translation.opening)) return {};
  std::string key = fmt::format("{}{}", translation.opening, fmt::join(options, "\n"));
  for (const auto& [name, text] : translation.headers)
    if (!name.starts_with("/dev/null/")) key += name + text;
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
