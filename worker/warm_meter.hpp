#pragma once

#include <algorithm>
#include <cmath>

#include "worker/meter.hpp"

namespace autotune::tuner {

/// Times launches that follow each other on one stream, so that each finds the caches as the last left them.
class WarmMeter : public Meter {
 public:
  using Meter::Meter;

  void queue(std::size_t sample, const Work& work) override {
    if (sample == 0) choose_count(work);
    queue_behind_gate(sample, repeated(work));
  }

  [[nodiscard]] Metrics read(std::size_t samples) const override {
    Metrics metrics = Meter::read(samples);
    for (double& time : metrics.at(kTimeMetric)) time /= count_;
    return metrics;
  }

 protected:
  /// The two events cost a few microseconds, so a sample has launches for a millisecond. The driver's queue
  /// must hold them all while the gate is shut. The launch that tells their time also warms the caches.
  void choose_count(const Work& work) {
    constexpr double kSampleMs = 1, kMostLaunches = 256;
    queue_behind_gate(0, work);
    count_ = static_cast<int>(std::clamp(std::ceil(kSampleMs / wait_for(0)), 1.0, kMostLaunches));
  }

  /// `work` must outlive the result.
  [[nodiscard]] Work repeated(const Work& work) const {
    return [this, &work](CUstream stream) {
      for (int i = 0; i < count_; ++i) work(stream);
    };
  }

  int count_ = 1;  ///< The launches in a sample.
};

}  // namespace autotune::tuner
