// The library's cost to its host, on a real GPU: a warm launch beside a raw one, and a warm start.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <autotune/autotune.hpp>

#include <fstream>

#include "base/clock.hpp"
#include "base/embedded.hpp"
#include "jit/compiler.hpp"
#include "jit/module.hpp"
#include "tuner/spec/program.hpp"

namespace autotune::bench {
namespace {

constexpr std::int64_t kSmall = 1000, kLarge = 30'000;

/// The size of each launch of a batch.
using Sizes = std::int64_t (*)(int launch);

/// A context with one stream and two buffers, as an application has before it meets autotune.
struct Host {
  Host() {
    CUcontext context = nullptr;
    driver.check(driver.primary_retain(&context, 0), "starting");
    driver.check(driver.context_set(context), "starting");
    driver.check(driver.stream_create(&stream, CU_STREAM_NON_BLOCKING), "starting");
    memory = jit::DeviceMemory(driver, 2 * kLarge * sizeof(float));
    driver.check(driver.set_bytes(memory.address(), 0, memory.bytes(), stream), "starting");
    drain();
  }
  void drain() const { driver.check(driver.stream_synchronize(stream), "running"); }
  [[nodiscard]] float* buffer(int index) const {
    return reinterpret_cast<float*>(memory.address()) + index * kLarge;
  }

  jit::Driver driver{Environment::read()};
  CUstream stream = nullptr;
  jit::DeviceMemory memory;
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Microseconds a launch, over a batch that is too short to fill the GPU's queue.
template <class Launch>
double time_batch(const Host& host, Sizes sizes, const Launch& launch) {
  constexpr int kBatch = 200;
  host.drain();
  const auto start = Clock::now();
  for (int i = 0; i < kBatch; ++i) launch(sizes(i));
  return 1e6 * seconds_since(start) / kBatch;
}

/// Writes `pointwise` without `constraints_complete`, so that a guard must admit each launch, as it must for
/// most of users' kernels. Returns the path of the spec.
std::string write_kernel(const fs::path& folder) {
  for (const auto& [name, text] : bundled_files())
    std::ofstream(folder / name) << text.substr(0, text.find("constraints_complete"));
  return folder / "pointwise.toml";
}

void compare_launches(const Host& host, const Kernel& kernel) {
  // The raw side launches the very configuration that the library chose.
  const tuner::Program program(tuner::load_spec("pointwise"));
  const tuner::Binding binding(program.spec(), jit::query_device(host.driver, 0), {kSmall});
  const Values chosen = kernel.lookup({{"n", kSmall}}).config;
  tuner::Config config;
  for (const tuner::Parameter& parameter : program.spec().parameters)
    config.emplace_back(std::get<std::int64_t>(chosen.at(parameter.name)));
  const jit::Compiler compiler(Environment::read(), binding.device());
  const jit::Binary binary = compiler.compile(program.recipe(binding, config),
                                              jit::choose_target(compiler.toolkit(), binding.device()));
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
  for (const auto& [name, sizes] : series) {
    std::vector<double> raw_times, our_times, ratios;
    for (int round = 0; round < 500; ++round) {
      raw_times.push_back(time_batch(host, sizes, raw));
      our_times.push_back(time_batch(host, sizes, ours));
      ratios.push_back(our_times.back() / raw_times.back());  // Of neighbours, since the host's speed drifts.
    }
    fmt::print("warm launch on {}, {}: {:.3f} us against {:.3f} us raw, {:.3f}x\n", binding.device().name,
               name, median(our_times), median(raw_times), median(ratios));
  }
  host.drain();
  fmt::print("{} launches missed\n", kernel.misses());
}

/// Runs in a process of its own, so that nothing of autotune is warm but the cache.
void time_start(const fs::path& folder) {
  const Host host;
  const auto start = Clock::now();
  const Session session({.cache = folder / "cache.db"});
  const Kernel kernel = session.kernel(folder / "pointwise.toml");
  kernel(host.stream, kSmall, host.buffer(0), host.buffer(1), nullptr, nullptr);
  const double milliseconds = 1e3 * seconds_since(start);
  host.drain();
  fmt::print(
      "from Session to the first launch: {:.2f} ms, {}, NVRTC {}\n", milliseconds,
      kernel.lookup({{"n", kSmall}}).origin == Origin::exact ? "exact" : "NOT exact",
      read_file("/proc/self/maps", SIZE_MAX).find("nvrtc") == std::string::npos ? "not loaded" : "LOADED");
}

void run_all(char* self) {
  std::string folder = fs::temp_directory_path() / fmt::format("autotune-bench-{}", getpid());
  fs::create_directory(folder);
  {
    const Host host;
    const Session session({.cache = folder + "/cache.db"});
    const Kernel kernel = session.kernel(write_kernel(folder));
    for (const std::int64_t n : {kSmall, kLarge}) kernel.tune({{"n", n}});
    compare_launches(host, kernel);
  }
  std::fflush(stdout);
  const std::array<char*, 3> arguments{self, folder.data(), nullptr};
  for (int run = 0; run < 5; ++run)
    if (pid_t child = 0;
        posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, arguments.data(), environ) == 0)
      waitpid(child, nullptr, 0);
  fs::remove_all(folder);
}

}  // namespace
}  // namespace autotune::bench

int main(int argc, char** argv) {
  try {
    argc > 1 ? autotune::bench::time_start(argv[1]) : autotune::bench::run_all(argv[0]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
