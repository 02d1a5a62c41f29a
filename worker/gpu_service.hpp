#pragma once

#include <map>

#include "tuner/measure/gpu_memory.hpp"
#include "worker/comparison.hpp"
#include "worker/locals.hpp"
#include "worker/meter.hpp"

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
  Measurement answer(const Repeat& request);
  Done answer(const SaveOutputs& request);
  jit::Resources answer(const Inspect& request);
  double answer(const WatchLoad& request) { return prober_->watch(request.milliseconds); }
  std::vector<std::string> answer(const AskThrottling& request);
  std::uint64_t answer(const AskMemory& request);

 private:
  struct LoadedModule {
    LoadedModule(const jit::Driver& driver, const std::string& image) : module(driver, image) {}

    jit::Module module;
    std::optional<std::size_t> phase;  ///< The version of the data on which it last ran.
    bool met_both = false;             ///< It has run on one version right after the other.
  };

  LoadedModule& load(const Launch& launch);
  /// Finds the kernel of `launch`, and makes room for its shared memory and its threads' stacks.
  jit::Function prepare(const LoadedModule& loaded, const Launch& launch);
  /// Gives a variant the other version of the data than it last had, so that one that repeats its last result
  /// shows.
  void alternate_data(const std::vector<LoadedModule*>& modules, bool is_reference);
  /// Leaves the arena what the limit has beside `fixed` bytes and the threads' stacks. Throws if that is too
  /// little.
  void limit_arena(std::uint64_t fixed, std::uint64_t stack_bytes);
  Meter& meter(const std::string& name);

  /// A plan that is ready to run.
  struct Prepared {
    const Plan& plan;
    std::vector<LoadedModule*> modules;
    std::vector<jit::Function> functions;
    std::vector<std::vector<void*>> arguments;
  };
  /// With `alternate`, it calls `alternate_data`.
  Prepared prepare(const Plan& plan, bool alternate, bool is_reference);
  /// Queues putting all back as it is before a launch.
  void reset(const Prepared& prepared);
  void launch(Prepared& prepared, CUstream stream);
  void run(const RunVariant& request, bool is_reference, Measurement& measurement);

  /// Runs `work`, and makes a status of what the driver refuses or reports.
  Measurement measure(const Plan& plan, const std::function<void(Measurement&)>& work);

  jit::Driver driver_;
  int ordinal_ = 0;
  std::optional<std::uint64_t> memory_limit_;
  std::uint64_t fixed_bytes_ = 0;                   ///< What the workload takes outside the arena.
  std::uint64_t stack_bytes_ = kDefaultStackBytes;  ///< The driver never shrinks the threads' stacks.
  jit::Device device_;
  CUcontext context_ = nullptr;
  std::optional<Nvml> nvml_;
  std::optional<Prober> prober_;
  std::map<std::string, std::unique_ptr<Meter>> meters_;
  Meter* meter_ = nullptr;  ///< That of the present Stage.
  std::optional<Arena> arena_;
  KeptFiles kept_files_;
  std::optional<Buffers> buffers_;
  std::optional<Comparison> comparison_;
  std::unique_ptr<Locals> locals_;
  std::map<std::string, LoadedModule> modules_;  ///< The most recent, by the digest of their images.
};

}  // namespace autotune::tuner
