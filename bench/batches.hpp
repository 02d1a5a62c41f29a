// Times the host's part of our launches beside that of raw ones.
#pragma once

#include "base/clock.hpp"
#include "bench/application.hpp"
#include "jit/compile/compiler.hpp"
#include "tuner/problem/program.hpp"

namespace autotune::bench {

/// The size of each launch of a batch.
using Sizes = std::int64_t (*)(int launch);

/// The raw side launches the very configuration that the library chose.
inline jit::Binary compile_by_hand(const tuner::Program& program, const tuner::Binding& binding,
                                   const tuner::Config& config) {
  const jit::Compiler compiler(Environment::read(), binding.device());
  return compiler.compile(program.recipe(program.spec().steps[0], binding, config),
                          jit::choose_target(compiler.toolkit(), binding.device()));
}

/// Microseconds a launch, over a batch that is too short to fill the GPU's queue.
template <class Launch>
double time_batch(const Application& host, Sizes sizes, const Launch& launch) {
  constexpr int kBatch = 200;
  host.drain();
  const auto start = Clock::now();
  for (int i = 0; i < kBatch; ++i) launch(sizes(i));
  return 1e6 * seconds_since(start) / kBatch;
}

template <class Raw, class Ours>
void compare_batches(const Application& host, const char* name, Sizes sizes, const Raw& raw,
                     const Ours& ours) {
  std::vector<double> raw_times, our_times, ratios;
  for (int round = 0; round < 500; ++round) {
    raw_times.push_back(time_batch(host, sizes, raw));
    our_times.push_back(time_batch(host, sizes, ours));
    ratios.push_back(our_times.back() / raw_times.back());  // Of neighbours, since the host's speed drifts.
  }
  host.drain();
  fmt::print("warm launch on {}, {}: {:.3f} us against {:.3f} us raw, {:.3f}x\n",
             jit::query_device(host.driver, 0).name, name, median(our_times), median(raw_times),
             median(ratios));
}

}  // namespace autotune::bench
