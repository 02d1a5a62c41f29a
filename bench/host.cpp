// The host's share of a run: none of these needs a GPU.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include "cache/store.hpp"
#include "tuner/search/space.hpp"
#include "tuner/spec/program.hpp"

namespace autotune::tuner {
namespace {

void load_program(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(Program(load_spec("pointwise")).identity());
}
BENCHMARK(load_program)->Unit(benchmark::kMicrosecond);

void evaluate_grid(benchmark::State& state) {
  const Expression grid("ceil_div(n, 1024)", "grid", {{"n", Expression::slot(0)}});
  const std::vector<Value> slots{1'000'003};
  while (state.KeepRunning()) benchmark::DoNotOptimize(grid.integer(slots));
}
BENCHMARK(evaluate_grid);

void binary_key(benchmark::State& state) {
  const Program program(load_spec("pointwise"));
  const Binding binding(program.spec(), jit::absent_device("sm_90"), program.spec().default_sizes);
  const Space space(binding);
  const Config config = space.config(space.default_point());
  while (state.KeepRunning()) benchmark::DoNotOptimize(program.recipe(binding, config).digest());
}
BENCHMARK(binary_key)->Unit(benchmark::kMicrosecond);

void store_trial(benchmark::State& state) {
  const fs::path file = fs::temp_directory_path() / fmt::format("autotune-bench-{}.db", getpid());
  {
    cache::Store store({.cache = file},
                       [&](const std::string& warning) { state.SkipWithError(warning.c_str()); });
    for (int i = 0; state.KeepRunning(); ++i)
      store.put_trial({.kernel = "k"}, {{}, std::to_string(i), "over_limit"});
  }
  fs::remove(file);
}
BENCHMARK(store_trial)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace autotune::tuner
