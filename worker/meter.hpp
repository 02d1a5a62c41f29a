#pragma once

#include <functional>

#include "tuner/measure/protocol.hpp"
#include "worker/prober.hpp"

namespace autotune::tuner {

/// Measures launches in one way. This base only puts each between two events, which is enough for a check,
/// whose time serves as no more than an estimate.
class Meter : boost::noncopyable {
 public:
  /// A meter adds to the Prober's finding of this index if its samples must be taken again.
  static constexpr std::size_t kFinding = 0;

  explicit Meter(Prober& prober) : prober_(prober) {}
  virtual ~Meter() = default;

  /// Queues the sample of this number. `launch` queues the work to measure, on the default stream.
  virtual void queue(std::size_t sample, const std::function<void()>& launch);

  /// The values of the first `samples`, once the GPU has run them. They include kTimeMetric.
  [[nodiscard]] virtual Metrics read(std::size_t samples) const;

 protected:
  /// Makes the events of this sample, unless they exist. `queue` does so too.
  void make_events(std::size_t sample);

  Prober& prober_;

 private:
  std::vector<CUevent> events_;
};

/// The meter that an Objective or a Stage names.
std::unique_ptr<Meter> make_meter(const std::string& name, Prober& prober, const jit::Device& device);

}  // namespace autotune::tuner
