#include <cstdlib>

#include "tests/fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const char* target = std::getenv("AUTOTUNE_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  autotune::tuner::fuzz::run(target != nullptr ? target : "toml", {data, data + size});
  return 0;
}
