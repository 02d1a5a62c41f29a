#pragma once

#include <deque>

#include "jit/cuda/module.hpp"
#include "tuner/measure/probes.cuh"
#include "tuner/measure/workload.hpp"

namespace autotune::tuner {

/// Among integers -1 is a common result, so their poison is another byte.
inline unsigned char poison_byte(Scalar type) { return type.family == Scalar::floating ? kPoisonByte : 0xA5; }
inline Bits poison_bits(Scalar type) {
  return poison_byte(type) * 0x0101010101010101ULL >> (64 - 8 * type.bytes);
}

/// Queues the kernels of probes.cu, and holds their findings. All work runs on the default stream.
class Prober {
 public:
  static constexpr std::size_t kFindings = 4096;

  Prober(const jit::Driver& driver, const jit::Device& device, const std::vector<std::string>& images);

  [[nodiscard]] const jit::Driver& driver() const { return driver_; }

  /// `seed` is added to that of random contents.
  void fill(const Contents& contents, jit::DeviceSpan target, Bits seed = 0, bool extremes = false);
  void set_bytes(jit::DeviceSpan target, unsigned char byte) const;
  void copy(CUdeviceptr target, jit::DeviceSpan source, CUstream stream = nullptr) const;

  // Both wait for the GPU.
  void upload(jit::DeviceSpan target, const void* source) const;
  void download(std::ostream& target, jit::DeviceSpan source) const;

  // The bits of each element. Both wait for the GPU.
  [[nodiscard]] std::vector<Bits> read(const Elements& source) const;
  void write(const Elements& target, const std::vector<Bits>& values) const;

  // Each adds to the finding of that index.
  void compare(const Elements& actual, CUdeviceptr expected, double relative, double absolute, Bound bound,
               bool complex, std::size_t finding);
  void checksum(jit::DeviceSpan span, std::size_t finding);
  void gate(CUdeviceptr flag, Bits ticket, std::size_t finding);

  /// Waits for the GPU, returns the first `count` findings and clears them.
  std::vector<Finding> collect(std::size_t count);

  // These wait for the GPU. `watch` needs that no findings are uncollected.
  Tally survey(const Elements& elements);
  double watch(double milliseconds);

 private:
  static constexpr std::size_t kChunkBytes = std::size_t{8} << 20;  ///< Of a copy to or from a file.

  /// Loads the images on its first call.
  jit::Function find(const std::vector<std::string>& images, std::size_t part, const char* name);
  template <class Job>
  void queue(const jit::Function& function, Job job, std::uint64_t items);
  [[nodiscard]] Bits finding_at(std::size_t index) const {
    return findings_.address() + index * sizeof(Finding);
  }
  void download(void* target, jit::DeviceSpan source) const;
  void upload_file(const Contents& contents, jit::DeviceSpan target) const;

  const jit::Driver& driver_;
  std::uint64_t max_blocks_;
  std::deque<jit::Module> modules_;
  jit::Function fill_, compare_, survey_, checksum_, gate_, watch_;
  jit::DeviceMemory findings_;
  jit::DeviceMemory tally_;
};

}  // namespace autotune::tuner
