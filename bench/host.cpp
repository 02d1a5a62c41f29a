// The host's share of a run: none of these needs a GPU.
#include <benchmark/benchmark.h>

#include <ctime>
#include <random>

#include "cache/archive/archive.hpp"
#include "cache/archive/reader.hpp"
#include "cache/store.hpp"
#include "tuner/formats/load.hpp"
#include "tuner/problem/program.hpp"
#include "tuner/search/space.hpp"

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
  while (state.KeepRunning())
    benchmark::DoNotOptimize(program.recipe(program.spec().steps[0], binding, config).digest());
}
BENCHMARK(binary_key)->Unit(benchmark::kMicrosecond);

void fail_on_warning(const std::string& warning) { fail_environment("{}", warning); }

void store_trial(benchmark::State& state) {
  const cache::TemporaryFolder folder(fs::temp_directory_path());
  cache::Store store({.cache = folder / "cache.db"}, fail_on_warning);
  for (int i = 0; state.KeepRunning(); ++i)
    store.trials().put({.kernel = "k"}, {{}, std::to_string(i), "over_limit"});
}
BENCHMARK(store_trial)->Unit(benchmark::kMicrosecond);

/// A cache of invented winners, each in a class of its own.
class Winners {
 public:
  Winners(std::int64_t count, std::int64_t per_kernel, int trials = 0)
      : count_(count), per_kernel_(per_kernel) {
    cache::Store store({.cache = file}, fail_on_warning);
    for (std::int64_t first = 0; first < count; first += 1000) {
      cache::Transaction transaction(store);
      for (std::int64_t i = first; i < std::min(count, first + 1000); ++i) {
        const cache::WinnerRecord winner = record(i);
        store.winners().put(winner);
        for (int trial = 0; trial < trials; ++trial)
          store.trials().put(winner.key, {{}, std::to_string(trial), "over_limit"});
      }
      transaction.commit();
    }
  }

  cache::WinnerRecord any() { return record(static_cast<std::int64_t>(random_() >> 1) % count_); }

  cache::TemporaryFolder folder{fs::temp_directory_path()};
  fs::path file = folder / "winners.db";

 private:
  [[nodiscard]] cache::WinnerRecord record(std::int64_t i) const {
    const std::string problem = fmt::format(R"({{"n":{}}})", i);
    return {.key = {cache::digest(std::to_string(i / per_kernel_)), "NVIDIA H200", 90, 132, "580.178.04",
                    problem},
            .name = "pointwise",
            .config = R"({"BLOCK":256,"VECTOR":4,"UNROLL":2})",
            .default_config = R"({"BLOCK":128,"VECTOR":1,"UNROLL":1})",
            .reference = "the default configuration",
            .compiler = "NVRTC 13.0",
            .size_class = cache::digest(problem)};
  }

  std::int64_t count_;
  std::int64_t per_kernel_;
  std::mt19937_64 random_;
};

using LookUp = bool (*)(cache::Store&, const cache::WinnerRecord&);
bool by_class(cache::Store& store, const cache::WinnerRecord& wanted) {
  return store.winners().in_class(wanted.size_class).size() == 1;
}
bool by_key(cache::Store& store, const cache::WinnerRecord& wanted) {
  return store.winners().at(wanted.key).size() == 1;
}
bool by_kernel(cache::Store& store, const cache::WinnerRecord& wanted) {
  return store.winners().of_kernel(wanted.key.kernel).size() == 100;
}

/// Look-ups of random winners in one cache, and the CPU time that they take.
class Lookups {
 public:
  Lookups(std::int64_t count, std::int64_t per_kernel) : winners_(count, per_kernel) {}

  /// With `reopen`, each opens and closes the Store, as a new process does.
  bool run_batch(LookUp find, bool reopen) {
    std::vector<cache::WinnerRecord> wanted(200);
    for (cache::WinnerRecord& record : wanted) record = winners_.any();
    const std::clock_t start = std::clock();
    for (const cache::WinnerRecord& record : wanted) {
      if (reopen || !store_) store_.emplace(Environment{.cache = winners_.file}, fail_on_warning);
      if (!find(*store_, record)) return false;
    }
    microseconds += 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / 200;
    return true;
  }

  double microseconds = 0;  ///< The sum of the batches' means.

 private:
  Winners winners_;
  std::optional<cache::Store> store_;
};

/// The two caches take turns, so that a change in the machine's speed touches both alike.
void look_up(benchmark::State& state, LookUp find, std::int64_t per_kernel, bool reopen) {
  Lookups few(1'000, per_kernel), many(100'000, per_kernel);
  while (state.KeepRunning())
    if (!few.run_batch(find, reopen) || !many.run_batch(find, reopen))
      state.SkipWithError("a stored winner was not found");
  state.counters = {{"us_of_1000", {few.microseconds, benchmark::Counter::kAvgIterations}},
                    {"us_of_100000", {many.microseconds, benchmark::Counter::kAvgIterations}},
                    {"ratio", many.microseconds / few.microseconds}};
}
BENCHMARK_CAPTURE(look_up, first_launch, by_class, INT64_MAX, true)->Iterations(10);
BENCHMARK_CAPTURE(look_up, launch, by_class, INT64_MAX, false)->Iterations(100);
BENCHMARK_CAPTURE(look_up, tune, by_key, INT64_MAX, false)->Iterations(100);
BENCHMARK_CAPTURE(look_up, miss, by_kernel, 100, false)->Iterations(5);

/// Into a new cache, with the check of the source. Each winner has four trials.
void import_winners(benchmark::State& state) {
  const Winners winners(state.range(0), 100, 4);
  for (int i = 0; state.KeepRunning(); ++i)
    if (cache::import_caches(winners.folder / std::to_string(i), {winners.file})[0].winners != state.range(0))
      state.SkipWithError("not every winner was imported");
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(import_winners)
    ->RangeMultiplier(10)
    ->Range(1'000, 100'000)
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace autotune::tuner
