#include "worker/meter.hpp"

#include "worker/cold_meter.hpp"
#include "worker/energy_meter.hpp"

namespace autotune::tuner {

void Meter::make_events(std::size_t sample) {
  while (events_.size() < 2 * sample + 2)
    driver_.check(driver_.event_create(&events_.emplace_back(), 0), "making an event");
}

void Meter::queue_between_events(std::size_t sample, const Work& work) {
  make_events(sample);
  driver_.check(driver_.event_record(events_[2 * sample], nullptr), "timing");
  work(nullptr);
  driver_.check(driver_.event_record(events_[2 * sample + 1], nullptr), "timing");
}

void Meter::queue_behind_gate(std::size_t sample, const Work& work) {
  if (gate_ == nullptr) {
    void* flag = nullptr;
    driver_.check(driver_.host_allocate(&flag, sizeof(Bits), CU_MEMHOSTALLOC_DEVICEMAP), "making the gate");
    driver_.check(driver_.host_device_pointer(&gate_address_, flag, 0), "making the gate");
    gate_ = static_cast<Bits*>(flag);
    *gate_ = 0;
  }
  make_events(sample);  // Nothing slow may happen while the gate is shut.
  const Bits ticket = *gate_ + 1;
  prober_.gate(gate_address_, ticket, kFinding);
  queue_between_events(sample, work);
  *gate_ = ticket;
}

double Meter::elapsed(std::size_t sample) const {
  float milliseconds = 0;
  driver_.check(driver_.event_elapsed(&milliseconds, events_[2 * sample], events_[2 * sample + 1]), "timing");
  return milliseconds;
}

double Meter::wait_for(std::size_t sample) const {
  driver_.check(driver_.stream_synchronize(nullptr), "running");
  return elapsed(sample);
}

Metrics Meter::read(std::size_t samples) const {
  std::vector<double> times(samples);
  for (std::size_t sample = 0; sample < samples; ++sample) times[sample] = elapsed(sample);
  return {{kTimeMetric, times}};
}

std::unique_ptr<Meter> make_meter(const std::string& name, const Meter::Tools& tools) {
  if (name == kPlainMeter) return std::make_unique<Meter>(tools);
  if (name == "cold") return std::make_unique<ColdMeter>(tools);
  if (name == "warm") return std::make_unique<WarmMeter>(tools);
  if (name == "graph") return std::make_unique<GraphMeter>(tools);
  if (name == "energy") return std::make_unique<EnergyMeter>(tools);
  fail_input("there is no meter '{}'", name);
}

}  // namespace autotune::tuner
