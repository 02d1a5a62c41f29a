#include "jit/cuda/shared_library.hpp"

#include <link.h>

namespace autotune::jit {

std::optional<SharedLibrary> SharedLibrary::open(const fs::path& name, std::string& why) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) {
    why = dlerror();
    return std::nullopt;
  }
  link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  std::error_code ignored;
  return SharedLibrary(handle, fs::weakly_canonical(map->l_name, ignored));
}

}  // namespace autotune::jit
