#pragma once

#include "tuner/measure/gpu_memory.hpp"
#include "worker/meter.hpp"

namespace autotune::tuner {

/// Times a launch that finds nothing of its data in the L2 cache.
///
/// The launch and its two events are queued behind a gate, a kernel that spins until the host has queued all
/// three. So the time between the events holds none of the host's.
class ColdMeter : public Meter {
 public:
  ColdMeter(Prober& prober, const jit::Device& device)
      : Meter(prober), flush_(prober.driver(), flush_bytes(device)) {
    const jit::Driver& driver = prober.driver();
    void* flag = nullptr;
    driver.check(driver.host_allocate(&flag, sizeof(Bits), CU_MEMHOSTALLOC_DEVICEMAP), "making the gate");
    driver.check(driver.host_device_pointer(&gate_address_, flag, 0), "making the gate");
    gate_ = static_cast<Bits*>(flag);
    *gate_ = 0;
  }

  /// The gate times out if the launch itself waits, as when the driver grows the threads' stacks.
  void queue(std::size_t sample, const std::function<void()>& launch) override {
    make_events(sample);  // Nothing slow may happen while the gate is shut.
    const Bits ticket = *gate_ + 1;
    prober_.set_bytes(flush_.span(), 0);
    prober_.gate(gate_address_, ticket, kFinding);
    Meter::queue(sample, launch);
    *gate_ = ticket;
  }

 private:
  jit::DeviceMemory flush_;
  volatile Bits* gate_ = nullptr;  ///< Host memory that the gate reads, and that opens it.
  CUdeviceptr gate_address_ = 0;
};

}  // namespace autotune::tuner
