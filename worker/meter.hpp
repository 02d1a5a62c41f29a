#pragma once

#include <functional>

#include "tuner/measure/protocol.hpp"
#include "worker/nvml.hpp"
#include "worker/prober.hpp"

namespace autotune::tuner {

/// Measures launches in one way. This base only puts each between two events, which is enough for a check,
/// whose time serves as no more than an estimate.
class Meter : boost::noncopyable {
 public:
  /// Queues one launch of a plan on a stream.
  using Work = std::function<void(CUstream)>;

  /// What a meter may use.
  struct Tools {
    Prober& prober;
    const jit::Device& device;
    const Nvml& nvml;
  };

  /// A meter adds to the Prober's finding of this index if its samples must be taken again.
  static constexpr std::size_t kFinding = 0;

  explicit Meter(const Tools& tools) : prober_(tools.prober), driver_(tools.prober.driver()) {}
  virtual ~Meter() = default;

  /// Queues the sample of this number on the default stream. The samples of some work start with 0.
  virtual void queue(std::size_t sample, const Work& work) { queue_between_events(sample, work); }

  /// The values of the first `samples`, once the GPU has run them. They include kTimeMetric.
  [[nodiscard]] virtual Metrics read(std::size_t samples) const;

 protected:
  void queue_between_events(std::size_t sample, const Work& work);

  /// The same, but behind a gate: a kernel that spins until the host has queued all. So the
  /// time between the events holds none of the host's. The gate times out if a launch itself waits, as when
  /// the driver grows the threads' stacks.
  void queue_behind_gate(std::size_t sample, const Work& work);

  /// Waits for the GPU, and returns the milliseconds between the events of that sample.
  [[nodiscard]] double wait_for(std::size_t sample) const;

  Prober& prober_;
  const jit::Driver& driver_;

 private:
  void make_events(std::size_t sample);
  [[nodiscard]] double elapsed(std::size_t sample) const;

  std::vector<CUevent> events_;
  volatile Bits* gate_ = nullptr;  ///< Host memory that the gate reads, and that opens it.
  CUdeviceptr gate_address_ = 0;
};

/// The meter that an Objective or a Stage names.
std::unique_ptr<Meter> make_meter(const std::string& name, const Meter::Tools& tools);

}  // namespace autotune::tuner
