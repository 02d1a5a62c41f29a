// The library's cost to its host, on a real GPU: a warm launch beside a raw one, and a warm start.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <autotune/autotune.hpp>
#include <cerrno>
#include <fstream>
#include <thread>

#include "base/clock.hpp"
#include "base/embedded.hpp"
#include "bench/command_line.hpp"
#include "bench/launch_with_maps.hpp"
#include "cache/store.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::bench {
namespace {

constexpr std::int64_t kSmall = 1000, kLarge = 30'000;

/// Writes `pointwise` without `constraints_complete`, so that a guard must admit each launch, as it must for
/// most of users' kernels. Returns the path of the spec.
std::string write_kernel(const fs::path& folder) {
  for (const auto& [name, text] : bundled_files())
    std::ofstream(folder / name) << text.substr(0, text.find("constraints_complete"));
  return folder / "pointwise.toml";
}

void compare_launches(const Application& host, const Kernel& kernel) {
  const tuner::Program program(tuner::load_spec("pointwise"));
  const tuner::Binding binding(program.spec(), jit::query_device(host.driver, 0), {kSmall});
  const Values chosen = kernel.lookup({{"n", kSmall}}).config;
  tuner::Config config;
  for (const tuner::Parameter& parameter : program.spec().parameters)
    config.emplace_back(std::get<std::int64_t>(chosen.at(parameter.name)));
  const jit::Binary binary = compile_by_hand(program, binding, config);
  const jit::Module module(host.driver, binary.image);
  CUfunction function = module.function(binary.entry).handle();
  const std::int64_t block = config[0].integer(), tile = block * config[1].integer() * config[2].integer();

  float* out = host.buffer(0);
  const float* in = host.buffer(1);
  const auto raw = [&](std::int64_t n) {
    std::array<void*, 5> arguments{&n, &out, &in, &in, &in};
    host.driver.check(
        host.driver.launch(function, static_cast<unsigned>((n + tile - 1) / tile), 1, 1,
                           static_cast<unsigned>(block), 1, 1, 0, host.stream, arguments.data(), nullptr),
        "launching");
  };
  const auto ours = [&](std::int64_t n) { kernel(host.stream, n, out, in, in, in); };
  const std::array<std::pair<const char*, Sizes>, 3> series{{
      {"one size", [](int) { return kSmall; }},
      {"alternating classes", [](int i) { return i % 2 == 0 ? kSmall : kLarge; }},
      {"a new size each time", [](int i) { return (i % 2 == 0 ? kSmall : kLarge) - i; }},
  }};
  for (const auto& [name, sizes] : series) compare_batches(host, name, sizes, raw, ours);
  fmt::print("{} launches missed\n", kernel.misses());
}

/// Runs in a process of its own, so that nothing of autotune is warm but the cache.
void time_start(const fs::path& folder) {
  const Application host(kLarge);
  const auto start = Clock::now();
  const Session session({.cache = folder / "cache.db"});
  const Kernel kernel = session.kernel(folder / "pointwise.toml");
  kernel(host.stream, kSmall, host.buffer(0), host.buffer(1), nullptr, nullptr);
  const double milliseconds = 1e3 * seconds_since(start);
  host.drain();
  if (kernel.lookup({{"n", kSmall}}).origin != Origin::exact)
    throw std::runtime_error("the winner was not used");
  if (read_file("/proc/self/maps", SIZE_MAX).find("nvrtc") != std::string::npos)
    throw std::runtime_error("NVRTC was loaded");
  std::ofstream(folder / "starts", std::ios::app) << milliseconds << '\n';
}

/// With a `pause`, this process commits to the cache meanwhile, with that pause after each commit.
void time_starts(std::string folder, const char* name, std::optional<Seconds> pause) {
  constexpr int kRuns = 15;
  const std::jthread writer([&](const std::stop_token& stop) {
    cache::Store store({.cache = folder + "/cache.db"},
                       [](const std::string& text) { fmt::print("{}\n", text); });
    for (int i = 0; pause && !stop.stop_requested(); ++i, std::this_thread::sleep_for(*pause))
      store.trials().put({}, {.config = std::to_string(i % 100), .status = std::to_string(i)});
  });
  const std::array<char*, 3> arguments{program_invocation_name, folder.data(), nullptr};
  for (int run = 0; run < kRuns; ++run)
    if (pid_t child = 0;
        posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, arguments.data(), environ) == 0)
      waitpid(child, nullptr, 0);
  std::ifstream file(folder + "/starts");
  const std::vector<double> times{std::istream_iterator<double>(file), {}};
  fs::remove(folder + "/starts");
  if (times.size() != kRuns) throw std::runtime_error("a start failed");
  fmt::print("from Session to the first launch, {}: {:.2f} ms ({:.2f} to {:.2f})\n", name, median(times),
             std::ranges::min(times), std::ranges::max(times));
}

void run_all() {
  const cache::TemporaryFolder folder(fs::temp_directory_path());
  {
    const Application host(kLarge);
    const Session session({.cache = folder / "cache.db"});
    const Kernel kernel = session.kernel(write_kernel(folder / ""));
    for (const std::int64_t n : {kSmall, kLarge}) kernel.tune({{"n", n}});
    compare_launches(host, kernel);
    if (jit::query_device(host.driver, 0).cc >= 90) compare_launches_with_maps(host, session, folder / "");
  }
  std::fflush(stdout);
  time_starts(folder / "", "alone", std::nullopt);
  time_starts(folder / "", "beside a writer that pauses for 5 ms", Seconds(0.005));
  time_starts(folder / "", "beside a writer that never pauses", Seconds(0));
}

bool run(const CommandLine& line) {
  line.words.empty() ? run_all() : time_start(line.words[0]);
  return true;
}

}  // namespace
}  // namespace autotune::bench

int main(int argc, char** argv) {
  return autotune::bench::run_benchmark(argc, argv, "usage: autotune_launch_bench", autotune::bench::run);
}
