#pragma once

#include <dlfcn.h>

#include <optional>
#include <string>

#include "base/fail.hpp"
#include "base/files.hpp"

namespace autotune::jit {

/// A library opened at run time. It is never closed: neither the driver nor NVRTC survives that.
class SharedLibrary {
 public:
  /// Empty if it cannot be opened, with the loader's reason in `why`.
  static std::optional<SharedLibrary> open(const fs::path& name, std::string& why);

  /// The file that was opened, with links resolved.
  [[nodiscard]] const fs::path& path() const { return path_; }

  /// Leaves `function` null if the library lacks the symbol.
  template <class Function>
  void find(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, symbol));
  }

  template <class Function>
  void require(Function*& function, const char* symbol) const {
    find(function, symbol);
    if (function == nullptr)
      fail_environment("{} lacks {}: it is older than CUDA 12, or not the library that it was taken for",
                       path_.string(), symbol);
  }

 private:
  SharedLibrary(void* handle, fs::path path) : handle_(handle), path_(std::move(path)) {}

  void* handle_;
  fs::path path_;
};

}  // namespace autotune::jit
