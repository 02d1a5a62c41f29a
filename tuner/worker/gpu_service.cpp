#include "tuner/worker/gpu_service.hpp"

namespace autotune::tuner {

GpuService::GpuService(const OpenDevice& request)
    : driver_(request.environment), ordinal_(request.uuid.empty() ? request.ordinal : 0) {
  for (;; ++ordinal_) {
    device_ = jit::query_device(driver_, ordinal_);
    if (request.uuid.empty() || device_.uuid == request.uuid) return;
  }
}

Done GpuService::answer(const OpenContext& /*request*/) {
  if (context_ != nullptr) return {};
  const auto check = [&](CUresult result) {
    driver_.check(result,
                  "tuning needs a CUDA context of its own, which a full or exclusive-process GPU refuses");
  };
  CUdevice handle = 0;
  check(driver_.device_get(&handle, ordinal_));
  // Sleeping on the GPU, not spinning, leaves one more core to the compilers.
  check(driver_.primary_set_flags(handle, CU_CTX_SCHED_BLOCKING_SYNC | CU_CTX_LMEM_RESIZE_TO_MAX));
  check(driver_.primary_retain(&context_, handle));
  check(driver_.context_set(context_));
  void* flag = nullptr;
  check(driver_.host_allocate(&flag, sizeof(Bits), CU_MEMHOSTALLOC_DEVICEMAP));
  check(driver_.host_device_pointer(&gate_address_, flag, 0));
  gate_flag_ = static_cast<Bits*>(flag);
  *gate_flag_ = 0;
  flush_ = jit::DeviceMemory(driver_,
                             2 * std::max<std::size_t>(static_cast<std::size_t>(device_.l2_bytes), 1 << 16));
  // Only now, so that NVML's start does not compete with the context's, and a cache hit never pays for it.
  throttle_.emplace(driver_.path, device_.uuid);
  return {};
}

std::vector<std::string> GpuService::answer(const AskThrottling& /*request*/) {
  return throttle_ ? throttle_->reasons() : std::vector<std::string>();
}

Done GpuService::answer(const Stage& request) {
  answer(OpenContext{});
  if (!prober_) prober_.emplace(driver_, device_, request.probes);
  buffers_.emplace(*prober_, request.workload);
  return {};
}

const jit::Module& GpuService::load(const Launch& launch) {
  constexpr std::size_t kKept = 16;  // Enough for the finalists, which take turns.
  const std::string key = cache::digest(launch.image);
  if (modules_.size() >= kKept && !modules_.contains(key)) modules_.clear();
  return modules_.try_emplace(key, driver_, launch.image).first->second;
}

jit::Resources GpuService::answer(const Inspect& request) {
  return load(request.launch).function(request.launch.entry).resources();
}

/// The two events and the kernel are queued behind a gate that opens only when all three are there, so the
/// time between the events holds nothing of the host's.
void GpuService::queue_timed_launch(const jit::Function& function, const jit::Geometry& geometry,
                                    std::size_t sample) {
  while (events_.size() < 2 * sample + 2)
    driver_.check(driver_.event_create(&events_.emplace_back(), 0), "making an event");
  buffers_->reset();
  prober_->set_bytes(flush_.span(), 0);
  const Bits ticket = *gate_flag_ + 1;
  prober_->gate(gate_address_, ticket, Buffers::kSpareFinding);
  driver_.check(driver_.event_record(events_[2 * sample], nullptr), "timing");
  function.launch(geometry, nullptr, buffers_->arguments());
  driver_.check(driver_.event_record(events_[2 * sample + 1], nullptr), "timing");
  *gate_flag_ = ticket;
}

Measurement GpuService::measure(const Launch& launch, int launches, bool is_reference) {
  Measurement measurement;
  const auto samples = static_cast<std::size_t>(launches);
  try {
    const jit::Module& module = load(launch);
    const jit::Function function = module.function(launch.entry);
    function.allow_shared(launch.geometry.shared_bytes);
    buffers_->set_symbols(module, launch.symbols);
    for (const Computed& value : launch.computed) buffers_->set_argument(value);
    // A gate that timed out means that the launch itself waited, as when the driver grows its stacks.
    for (int tries = 0; tries < 2; ++tries) {
      for (std::size_t sample = 0; sample < samples; ++sample) {
        queue_timed_launch(function, launch.geometry, sample);
        if (!is_reference) buffers_->compare();
      }
      if (buffers_->inspect(measurement, is_reference).count == 0 || measurement.status != Status::ok) break;
    }
    for (std::size_t sample = 0; sample < samples; ++sample) {
      float elapsed = 0;
      driver_.check(driver_.event_elapsed(&elapsed, events_[2 * sample], events_[2 * sample + 1]), "timing");
      measurement.times_ms.push_back(elapsed);
    }
  } catch (const jit::DriverError& error) {
    const bool refused =
        error.code() == CUDA_ERROR_INVALID_VALUE || error.code() == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
        error.code() == CUDA_ERROR_OUT_OF_MEMORY || error.code() == CUDA_ERROR_INVALID_CLUSTER_SIZE ||
        error.code() == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    measurement = {refused ? Status::over_limit : Status::crashed, error.what()};
    if (refused) prober_->collect(Prober::kFindings);
  }
  // Its own variables may be left in any state.
  if (measurement.status == Status::wrong_result) modules_.erase(cache::digest(launch.image));
  return measurement;
}

Measurement GpuService::answer(const RunReference& request) {
  Measurement measurement = measure(request.launch, 1, true);
  if (measurement.status == Status::ok && buffers_->drop_poison())
    measurement = measure(request.launch, 1, true);
  if (measurement.status == Status::ok) buffers_->keep_outputs(measurement);
  return measurement;
}

Measurement GpuService::answer(const RunVariant& request) {
  return measure(request.launch, request.launches, false);
}

}  // namespace autotune::tuner
