#pragma once

#include <map>

#include "tuner/measure/gpu_memory.hpp"
#include "worker/comparison.hpp"
#include "worker/throttle.hpp"

namespace autotune::tuner {

/// The GPU worker's side of the protocol. It lives as long as its process, and frees nothing at the end.
class GpuService {
 public:
  explicit GpuService(const OpenDevice& request);

  [[nodiscard]] const jit::Device& device() const { return device_; }

  Done answer(const OpenContext& request);
  Done answer(const Stage& request);
  Measurement answer(const RunReference& request);
  Measurement answer(const RunVariant& request);
  jit::Resources answer(const Inspect& request);
  double answer(const WatchLoad& request) { return prober_->watch(request.milliseconds); }
  std::vector<std::string> answer(const AskThrottling& request);
  std::uint64_t answer(const AskMemory& request);

 private:
  struct LoadedModule {
    LoadedModule(const jit::Driver& driver, const std::string& image) : module(driver, image) {}

    jit::Module module;
    std::optional<std::size_t> phase;  ///< Of the data on which it last ran.
    bool met_both = false;             ///< It has run on one phase right after the other.
  };

  LoadedModule& load(const Launch& launch);
  /// Leaves the arena what the limit has beside `fixed` bytes and the threads' stacks. Throws if that is too
  /// little.
  void limit_arena(std::uint64_t fixed, std::uint64_t stack_bytes);
  void run(const RunVariant& request, bool is_reference, Measurement& measurement);

  /// Runs `work`, and makes a status of what the driver refuses or reports.
  Measurement measure(const Launch& launch, const std::function<void(Measurement&)>& work);
  void queue_timed_launch(const jit::Function& function, const jit::Geometry& geometry, std::size_t sample);

  jit::Driver driver_;
  int ordinal_ = 0;
  std::optional<std::uint64_t> memory_limit_;
  std::uint64_t fixed_bytes_ = 0;                   ///< Of the workload, outside the arena.
  std::uint64_t stack_bytes_ = kDefaultStackBytes;  ///< Of each thread. The driver never takes them back.
  jit::Device device_;
  CUcontext context_ = nullptr;
  volatile Bits* gate_flag_ = nullptr;  ///< Host memory that the GPU reads.
  CUdeviceptr gate_address_ = 0;
  std::vector<CUevent> events_;
  jit::DeviceMemory flush_;
  std::optional<ThrottleWatch> throttle_;
  std::optional<Prober> prober_;
  std::optional<Arena> arena_;
  KeptFiles kept_files_;
  std::optional<Buffers> buffers_;
  std::optional<Comparison> comparison_;
  std::map<std::string, LoadedModule> modules_;  ///< The most recent, by the digest of their images.
};

}  // namespace autotune::tuner
