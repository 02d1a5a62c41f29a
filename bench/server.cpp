// What background tuning costs a server: host memory, the latency of launches, and GPU memory.
#include <unistd.h>

#include <autotune/autotune.hpp>
#include <fstream>
#include <thread>

#include "base/clock.hpp"
#include "bench/application.hpp"
#include "bench/command_line.hpp"
#include "cache/read_only.hpp"

namespace autotune::bench {
namespace {

constexpr const char* kUsage = R"(usage: autotune_server_bench classes COUNT [SECONDS]
       autotune_server_bench memory ARGUMENT_MIB FREE_MIB)";

// The array tells the tests' stand-in driver what the kernel does. The sizes a and b only make classes.
constexpr const char* kSource = R"(
__device__ int axpy_script[4] = {1, 0, 25600 / BLOCK, 0};
extern "C" __global__ void axpy(long long n, float a, const float* x, float* y) {
  const long long i = blockIdx.x * (long long)BLOCK + threadIdx.x;
  if (i < n) y[i] += a * x[i] + axpy_script[1];
})";
constexpr const char* kSpec = R"toml(
kernel = "axpy"
args = [
  { name = "n", type = "int64" },
  { name = "alpha", type = "float", value = 2.5 },
  { name = "x", type = "float", size = "n" },
  { name = "y", type = "float", size = "n", access = "inout" },
]
problem = { n = 1000, a = 1, b = 1 }
params = { BLOCK = [32, 256] }
launch = { block = "BLOCK", grid = "ceil_div(n, BLOCK)" })toml";

double resident_megabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

struct Server {
  explicit Server(std::size_t elements) : host(elements) {}

  void launch(std::int64_t n, const Problem& sizes) const {
    kernel(host.stream, sizes, n, 1.0F, static_cast<const float*>(host.buffer(0)), host.buffer(1));
  }

  Application host;
  cache::TemporaryFolder folder{fs::temp_directory_path()};
  Session session{{.cache = folder / "cache.db", .mode = Mode::background, .jobs = 1}};
  Kernel kernel = session.kernel_from_text(kSpec, kSource);
};

/// Launches every class in turn, with a pause after each round, until all are tuned.
void serve_classes(int count, double most_seconds) {
  const Server server(512);
  std::vector<std::pair<std::int64_t, Problem>> classes;
  classes.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i)
    classes.push_back(
        {1 << i % 10, {{"a", std::int64_t{1} << i / 10 % 40}, {"b", std::int64_t{1} << i / 400}}});
  // NVRTC and the two binaries are no cost of the classes.
  server.launch(classes[0].first, classes[0].second);
  server.session.wait();
  server.launch(classes[0].first, classes[0].second);

  const double before = resident_megabytes();
  const auto start = Clock::now();
  double peak = before, slowest = 0;
  std::int64_t launches = 0, slow = 0, untuned = count;
  while (untuned > 0 && seconds_since(start) < most_seconds) {
    const std::int64_t misses = server.kernel.misses();
    for (const auto& [n, sizes] : classes) {
      const auto began = Clock::now();
      server.launch(n, sizes);
      const double seconds = seconds_since(began);
      slowest = std::max(slowest, seconds);
      slow += seconds > 1e-3 ? 1 : 0;
      if (++launches % 200 == 0) server.host.drain();  // A full queue would hold a launch up.
    }
    untuned = server.kernel.misses() - misses;
    peak = std::max(peak, resident_megabytes());
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  fmt::print("{} of {} classes tuned; memory grew by {:.1f} MB at most, and {:.1f} MB at the end\n",
             count - untuned, count, peak - before, resident_megabytes() - before);
  fmt::print("{:.3f}% of {} launches returned within 1 ms, and the slowest in {:.1f} ms\n",
             100 - 100 * static_cast<double>(slow) / static_cast<double>(launches), launches, 1e3 * slowest);
}

/// Keeps launching, and keeps allocating most of the memory that was free, as a server's requests do.
void serve_with_little_memory(std::size_t argument_bytes, std::size_t free_bytes) {
  const Server server(argument_bytes / 2 / sizeof(float));
  const jit::Driver& driver = server.host.driver;
  const auto free_now = [&] {
    std::size_t free = 0, total = 0;
    driver.check(driver.memory_info(&free, &total), "asking for the free memory");
    return free;
  };
  const auto n = static_cast<std::int64_t>(server.host.elements);
  const Problem sizes{{"a", 1}, {"b", 1}};
  static_cast<void>(server.kernel.lookup({{"n", n}}));
  const jit::DeviceMemory ballast(driver, free_now() - std::min(free_now() - 1, free_bytes));
  const std::size_t before = free_now();
  std::size_t least = before;
  int failures = 0;
  const auto tuned = [&] { return server.kernel.lookup({{"n", n}}).origin == Origin::exact; };
  for (const auto start = Clock::now(); seconds_since(start) < 8 && !tuned();) {
    server.launch(n, sizes);
    for (int looks = 0; looks < 20; ++looks, std::this_thread::sleep_for(std::chrono::milliseconds(1)))
      least = std::min(least, free_now());
    CUdeviceptr request = 0;
    driver.allocate(&request, before / 8 * 7) == CUDA_SUCCESS ? static_cast<void>(driver.free(request))
                                                              : static_cast<void>(++failures);
  }
  fmt::print(
      "with {} MiB of arguments and {} MiB free, tuning took {} MiB at most ({:.1f}%); {} allocations "
      "failed; {}\n",
      argument_bytes >> 20, before >> 20, (before - least) >> 20,
      100 * static_cast<double>(before - least) / static_cast<double>(before), failures,
      tuned() ? "tuned" : "not tuned");
}

bool run(const CommandLine& line) {
  const int first = line.number(1), second = line.number(2);
  if (first > 0 && line.words[0] == "classes")
    serve_classes(first, second > 0 ? second : HUGE_VAL);
  else if (first > 0 && second > 0 && line.words[0] == "memory")
    serve_with_little_memory(static_cast<std::size_t>(first) << 20, static_cast<std::size_t>(second) << 20);
  else
    return false;
  return true;
}

}  // namespace
}  // namespace autotune::bench

int main(int argc, char** argv) {
  return autotune::bench::run_benchmark(argc, argv, autotune::bench::kUsage, autotune::bench::run);
}
