#include "base/fail.hpp"
#include "base/text.hpp"
#include "bench/faults/faults.hpp"
#include "cache/archive.hpp"
#include "cache/read_only.hpp"

namespace autotune::bench {

void require_intact(const fs::path& cache) {
  if (const cache::Verdict verdict = cache::verify_cache(cache); !verdict.ok())
    fail_environment("the cache is damaged: {}", fmt::join(verdict.faults, "; "));
}

namespace {

int run(const std::vector<std::string>& words) {
  const auto number = [&](std::size_t index) {
    return index < words.size() ? to_number<int>(words[index]).value_or(0) : 0;
  };
  const cache::TemporaryFolder folder(fs::temp_directory_path());
  const auto seed = static_cast<std::uint32_t>(number(3));
  if (number(1) > 0 && number(2) > 0 && words[0] == "kills") {
    kill_writers(folder / "", number(1), number(2), seed);
  } else if (number(2) > 0 && words[0] == "disk") {
    fail_writes(folder / "", words[1], number(2), seed);
  } else {
    fmt::print(stderr,
               "usage: autotune_fault_bench kills PROCESSES KILLS [SEED]\n       autotune_fault_bench disk "
               "SPEC STRIDE [SEED]\n");
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace autotune::bench

int main(int argc, char** argv) {
  try {
    return autotune::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
