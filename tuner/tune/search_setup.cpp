#include "tuner/tune/search_setup.hpp"

#include <algorithm>

#include "autotune/error.hpp"

namespace autotune::tuner {

LaunchFacts launch_facts(const Binding& binding, const Config& config) {
  Binding::Fit fit;
  try {
    // The first step stands for all, unless a later one cannot launch.
    const Steps steps = binding.steps(config);
    if (steps.empty()) return {.fits = false};
    for (auto step = steps.rbegin(); step != steps.rend() && !fit.violation; ++step)
      fit = binding.fit(**step, config);
  } catch (const Error&) {
    return {};  // The error is reported if the point is ever tried.
  }
  if (fit.violation) return {.fits = false};
  const jit::Geometry& geometry = fit.geometry;
  double waves = 1.0 / binding.device().sm_count;
  for (const std::int64_t blocks : geometry.grid) waves *= static_cast<double>(blocks);
  return {.threads = static_cast<double>(geometry.threads()),
          .waves = waves,
          .shared = static_cast<double>(geometry.shared_bytes) / binding.device().shared_per_sm};
}

double memory_floor_ms(const Binding& binding, const Workload& workload) {
  const jit::Device& device = binding.device();
  if (!binding.spec().bytes || device.memory_bandwidth <= 0) return 0;
  const double bytes = binding.spec().bytes->real(binding.slots());
  // Bytes that need not reach memory set no floor: those that the L2 cache can hold, and those beyond one
  // read and one write of every buffer.
  if (bytes < 4.0 * device.l2_bytes || bytes > 2 * static_cast<double>(workload.bytes())) return 0;
  return 1e3 * bytes / device.memory_bandwidth;
}

}  // namespace autotune::tuner
