#include "worker/meter.hpp"

#include "worker/cold_meter.hpp"

namespace autotune::tuner {

void Meter::make_events(std::size_t sample) {
  const jit::Driver& driver = prober_.driver();
  while (events_.size() < 2 * sample + 2)
    driver.check(driver.event_create(&events_.emplace_back(), 0), "making an event");
}

void Meter::queue(std::size_t sample, const std::function<void()>& launch) {
  const jit::Driver& driver = prober_.driver();
  make_events(sample);
  driver.check(driver.event_record(events_[2 * sample], nullptr), "timing");
  launch();
  driver.check(driver.event_record(events_[2 * sample + 1], nullptr), "timing");
}

Metrics Meter::read(std::size_t samples) const {
  const jit::Driver& driver = prober_.driver();
  std::vector<double> times;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    float elapsed = 0;
    driver.check(driver.event_elapsed(&elapsed, events_[2 * sample], events_[2 * sample + 1]), "timing");
    times.push_back(elapsed);
  }
  return {{kTimeMetric, times}};
}

std::unique_ptr<Meter> make_meter(const std::string& name, Prober& prober, const jit::Device& device) {
  if (name == kPlainMeter) return std::make_unique<Meter>(prober);
  if (name == "cold") return std::make_unique<ColdMeter>(prober, device);
  fail_input("there is no meter '{}'", name);
}

}  // namespace autotune::tuner
