#pragma once

#include "tuner/measure/gpu_memory.hpp"
#include "worker/meter.hpp"

namespace autotune::tuner {

/// Times a launch that finds nothing of its data in the L2 cache.
class ColdMeter : public Meter {
 public:
  explicit ColdMeter(const Tools& tools) : Meter(tools), flush_(driver_, flush_bytes(tools.device)) {}

  void queue(std::size_t sample, const Work& work) override {
    prober_.set_bytes(flush_.span(), 0);
    queue_behind_gate(sample, work);
  }

 private:
  jit::DeviceMemory flush_;
};

}  // namespace autotune::tuner
