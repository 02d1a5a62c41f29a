#pragma once

#include "jit/module.hpp"
#include "tuner/measure/workload.hpp"
#include "tuner/worker/probes.cuh"

namespace autotune::tuner {

/// Queues the kernels of probes.cu, and holds their findings. The worker uses the default stream alone.
class Prober {
 public:
  static constexpr std::size_t kFindings = 2048;

  Prober(const jit::Driver& driver, const jit::Device& device, const std::string& image);

  [[nodiscard]] const jit::Driver& driver() const { return driver_; }

  void fill(const Contents& contents, jit::DeviceSpan target);
  void set_bytes(jit::DeviceSpan target, unsigned char byte) const;
  void copy(CUdeviceptr target, jit::DeviceSpan source) const;
  void download(void* target, jit::DeviceSpan source) const;

  // Each adds to the finding of that index.
  void compare(const Elements& actual, CUdeviceptr expected, double relative, double absolute,
               std::size_t finding);
  void checksum(jit::DeviceSpan span, std::size_t finding);
  void gate(CUdeviceptr flag, Bits ticket, std::size_t finding);

  /// Waits for the GPU, returns the first `count` findings and clears them.
  std::vector<Finding> collect(std::size_t count);

  struct Outline {
    Bits nans = 0;
    double median_magnitude = 0;  ///< Of the elements that are neither 0 nor huge.
  };

  // These wait, and need that no findings are uncollected.
  Outline survey(const Elements& elements);
  double watch(double milliseconds);

 private:
  template <class Job>
  void queue(const jit::Function& function, Job job, std::uint64_t items);
  [[nodiscard]] Bits finding_at(std::size_t index) const {
    return findings_.address() + index * sizeof(Finding);
  }
  void upload_file(const Contents& contents, jit::DeviceSpan target) const;

  const jit::Driver& driver_;
  std::uint64_t max_blocks_;
  jit::Module module_;
  jit::Function fill_, compare_, survey_, checksum_, gate_, watch_;
  jit::DeviceMemory findings_;
  jit::DeviceMemory samples_;
};

}  // namespace autotune::tuner
