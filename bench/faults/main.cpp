#include "base/fail.hpp"
#include "bench/command_line.hpp"
#include "bench/faults/faults.hpp"
#include "cache/archive/archive.hpp"
#include "cache/read_only.hpp"

namespace autotune::bench {

void require_intact(const fs::path& cache) {
  if (const cache::DamageReport report = cache::verify_cache(cache); !report.ok())
    fail_environment("the cache is damaged: {}", fmt::join(report.faults, "; "));
}

namespace {

constexpr const char* kUsage = R"(usage: autotune_fault_bench kills PROCESSES KILLS [SEED]
       autotune_fault_bench disk SPEC STRIDE [SEED])";

bool run(const CommandLine& line) {
  const cache::TemporaryFolder folder(fs::temp_directory_path());
  const auto seed = static_cast<std::uint32_t>(line.number(3));
  if (line.number(1) > 0 && line.number(2) > 0 && line.words[0] == "kills")
    kill_writers(folder / "", line.number(1), line.number(2), seed);
  else if (line.number(2) > 0 && line.words[0] == "disk")
    fail_writes(folder / "", line.words[1], line.number(2), seed);
  else
    return false;
  return true;
}

}  // namespace
}  // namespace autotune::bench

int main(int argc, char** argv) {
  return autotune::bench::run_benchmark(argc, argv, autotune::bench::kUsage, autotune::bench::run);
}
