// A sanitizer owns operator new and offers a hook instead. Without one, the operator is replaced.
#include "tests/library/allocations.hpp"

#include <cstdlib>
#include <new>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define AUTOTUNE_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define AUTOTUNE_SANITIZED
#endif
#endif

namespace {

thread_local std::size_t allocation_count = 0;

}  // namespace

#ifdef AUTOTUNE_SANITIZED

// NOLINTNEXTLINE(readability-identifier-naming): the sanitizers' name.
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, std::size_t),
                                                         void (*)(const volatile void*));

std::size_t autotune::test::allocations() {
  [[maybe_unused]] static const int installed = __sanitizer_install_malloc_and_free_hooks(
      [](const volatile void*, std::size_t) { ++allocation_count; }, [](const volatile void*) {});
  return allocation_count;
}

#else

void* operator new(std::size_t bytes) {
  ++allocation_count;
  if (void* memory = std::malloc(bytes > 0 ? bytes : 1)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

std::size_t autotune::test::allocations() { return allocation_count; }

#endif
