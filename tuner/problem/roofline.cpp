#include "tuner/problem/roofline.hpp"

#include <algorithm>

namespace autotune::tuner {
namespace {

/// The operations that a multiprocessor does in a cycle, with a fused multiply-add as two.
struct Peak {
  int cc;
  double float64;
  double float32;
  double tensor16;  ///< On tensor cores, with 16-bit inputs. With 8-bit ones they do twice as many.
};

constexpr std::array<Peak, 9> kPeaks{{{70, 64, 128, 1024},
                                      {75, 4, 128, 1024},
                                      {80, 64, 128, 2048},
                                      {86, 4, 256, 1024},
                                      {87, 4, 256, 2048},
                                      {89, 4, 256, 1024},
                                      {90, 128, 256, 4096},
                                      {100, 128, 256, 8192},
                                      {120, 4, 256, 1024}}};

/// The bytes of the numbers in its largest input of floats; 0 if it has none.
int input_width(const Binding& binding) {
  std::pair<std::int64_t, int> largest;
  for (const Argument& argument : binding.spec().arguments)
    if (argument.array && argument.array->type.floating() && argument.access() != Access::out)
      largest = std::max(largest, {binding.elements(argument), argument.array->type.scalar.bytes});
  return largest.second;
}

}  // namespace

cache::Roofline roofline_of(const Binding& binding) {
  constexpr double kBoost = 1.2;  // Some GPUs run above the clock that the driver states.
  const Spec& spec = binding.spec();
  const jit::Device& device = binding.device();
  const auto amount = [&](const std::optional<Expression>& stated) {
    return stated ? stated->real(binding.slots()) : 0;
  };
  cache::Roofline roofline;
  if (const double bytes = amount(spec.bytes); bytes > 0 && device.memory_bandwidth > 0) {
    roofline.memory_ms = 1e3 * bytes / device.memory_bandwidth;
    roofline.least_ms = 1e3 * std::max(bytes - device.l2_bytes, 0.0) / device.memory_bandwidth;
  }
  const auto* peak = std::ranges::find(kPeaks, device.cc, &Peak::cc);
  const double flops = amount(spec.flops), cycles = device.clock_hz * device.sm_count;
  const int width = flops > 0 && cycles > 0 && peak != kPeaks.end() ? input_width(binding) : 0;
  if (width == 0) return roofline;
  const double usual = width == 8 ? peak->float64 : width == 4 ? peak->float32 : peak->tensor16 * 2 / width;
  roofline.arithmetic_ms = 1e3 * flops / (usual * cycles);
  // A kernel may round wider inputs to 16 bits, or emulate them, for the tensor cores.
  const double utmost = kBoost * std::max(usual, peak->tensor16);
  roofline.least_ms = std::max(roofline.least_ms.value_or(0), 1e3 * flops / (utmost * cycles));
  return roofline;
}

}  // namespace autotune::tuner
