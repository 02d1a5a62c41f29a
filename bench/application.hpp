// What the benchmarks that play an application share.
#pragma once

#include <algorithm>

#include "jit/cuda/module.hpp"

namespace autotune::bench {

/// A context with one stream and two buffers of floats, as an application has before it meets autotune.
struct Application {
  explicit Application(std::size_t count) : elements(count) {
    CUcontext context = nullptr;
    driver.check(driver.primary_retain(&context, 0), "starting");
    driver.check(driver.context_set(context), "starting");
    driver.check(driver.stream_create(&stream, CU_STREAM_NON_BLOCKING), "starting");
    memory = jit::DeviceMemory(driver, 2 * elements * sizeof(float));
    driver.check(driver.set_bytes(memory.address(), 0, memory.bytes(), stream), "starting");
    drain();
  }
  void drain() const { driver.check(driver.stream_synchronize(stream), "running"); }
  [[nodiscard]] float* buffer(std::size_t index) const {
    return reinterpret_cast<float*>(memory.address()) + index * elements;
  }

  std::size_t elements;
  jit::Driver driver{Environment::read()};
  CUstream stream = nullptr;
  jit::DeviceMemory memory;
};

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace autotune::bench
