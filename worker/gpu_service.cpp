#include "worker/gpu_service.hpp"

#include <algorithm>
#include <fstream>

namespace autotune::tuner {
namespace {

Flaw flaw_of(CUresult error) {
  switch (error) {
    case CUDA_ERROR_ILLEGAL_ADDRESS: return Flaw::out_of_bounds;
    case CUDA_ERROR_MISALIGNED_ADDRESS: return Flaw::misaligned;
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_MPS_RPC_FAILURE:
    case CUDA_ERROR_MPS_SERVER_NOT_READY:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED: return Flaw::accident;
    default: return Flaw::other;
  }
}

}  // namespace

GpuService::GpuService(const OpenDevice& request)
    : driver_(request.environment),
      ordinal_(request.uuid.empty() ? request.ordinal : 0),
      memory_limit_(request.memory_limit) {
  for (;; ++ordinal_) {
    device_ = jit::query_device(driver_, ordinal_);
    if (request.uuid.empty() || device_.uuid == request.uuid) break;
  }
  jit::query_rates(driver_, ordinal_, device_);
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
  arena_.emplace(driver_, handle);
  limit_arena(0, stack_bytes_);
  // Only now, so that NVML's start does not compete with the context's, and a cache hit never pays for it.
  nvml_.emplace(driver_.path, device_.uuid);
  return {};
}

void GpuService::limit_arena(std::uint64_t fixed, std::uint64_t stack_bytes) {
  if (!memory_limit_) return;
  const std::uint64_t outside =
      idle_worker_bytes(device_) + fixed + (stack_bytes - kDefaultStackBytes) * resident_threads(device_);
  arena_->set_limit(*memory_limit_, outside);
  std::tie(fixed_bytes_, stack_bytes_) = std::pair(fixed, stack_bytes);
}

std::vector<std::string> GpuService::answer(const AskThrottling& /*request*/) {
  return nvml_ ? nvml_->throttling() : std::vector<std::string>();
}

Meter& GpuService::meter(const std::string& name) {
  std::unique_ptr<Meter>& known = meters_[name];
  if (!known) known = make_meter(name, {*prober_, device_, *nvml_});
  return *known;
}

Done GpuService::answer(const Stage& request) {
  answer(OpenContext{});
  if (!prober_) prober_.emplace(driver_, device_, request.probes);
  locals_.reset();
  comparison_.reset();
  buffers_.reset();
  const Staging& staging = request.workload.staging;
  arena_->rewind(!staging.probe);
  std::erase_if(kept_files_, [&](const auto& kept) {
    return !staging.keep_files || std::ranges::none_of(request.workload.regions, [&](const Region& region) {
      return region.contents.path == std::get<0>(kept.first);
    });
  });
  // An object, such as a texture, may be made from a copy of its array.
  std::uint64_t fixed = 0;
  for (const MadeObject& object : request.workload.objects) fixed += 2 * jit::bytes_of(object.layout);
  for (const Region& region : request.workload.regions)
    fixed += staging.keep_files && region.contents.kind == Contents::Kind::file ? region.bytes : 0;
  limit_arena(fixed, stack_bytes_);
  meter_ = &meter(request.meter);
  buffers_.emplace(*prober_, *arena_, kept_files_, request.workload);
  comparison_.emplace(*prober_, *arena_, *buffers_);
  locals_ = std::make_unique<Locals>(*prober_, *arena_, *buffers_);
  return {};
}

std::uint64_t GpuService::answer(const AskMemory& /*request*/) {
  answer(OpenContext{});
  return arena_->available();
}

Done GpuService::answer(const SaveOutputs& request) {
  std::ofstream file(request.file, std::ios::binary);
  for (const View& view : buffers_->workload().views)
    if (view.is_output()) prober_->download(file, buffers_->span_of(view));
  if (!file.flush()) fail_environment("the worker cannot write {}", request.file.string());
  return {};
}

GpuService::LoadedModule& GpuService::load(const Launch& launch) {
  return modules_.try_emplace(cache::digest(launch.image), driver_, launch.image).first->second;
}

jit::Resources GpuService::answer(const Inspect& request) {
  return load(request.launch).module.function(request.launch.entry).resources();
}

jit::Function GpuService::prepare(const LoadedModule& loaded, const Launch& launch) {
  const jit::Function function = loaded.module.function(launch.entry);
  function.allow_shared(launch.geometry.shared_bytes);
  const auto stack_bytes = static_cast<std::uint64_t>(function.resources().spill_bytes);
  if (stack_bytes * resident_threads(device_) > device_.memory_bytes)
    throw jit::DriverError(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                           "its threads' stacks need more memory than the GPU has");
  if (stack_bytes > stack_bytes_) limit_arena(fixed_bytes_, stack_bytes);
  return function;
}

void GpuService::alternate_data(const std::vector<LoadedModule*>& modules, bool is_reference) {
  const auto has_only_this = [&](const LoadedModule* loaded) {
    return loaded->phase == buffers_->phase() && !loaded->met_both;
  };
  if (!is_reference && std::ranges::any_of(modules, has_only_this))
    buffers_->use_phase((buffers_->phase() + 1) % buffers_->phases());
  for (LoadedModule* loaded : modules) {
    loaded->met_both =
        loaded->met_both || (!is_reference && loaded->phase && loaded->phase != buffers_->phase());
    loaded->phase = buffers_->phase();
  }
}

GpuService::Prepared GpuService::prepare(const Plan& plan, bool alternate, bool is_reference) {
  Prepared prepared{plan};
  for (const Launch& launch : plan.launches)
    prepared.functions.push_back(prepare(*prepared.modules.emplace_back(&load(launch)), launch));
  if (alternate) alternate_data(prepared.modules, is_reference);
  for (const Computed& value : plan.computed) buffers_->set_argument(value);
  locals_->make(plan);
  prepared.arguments =
      mapped(plan.launches, [&](const Launch& launch) { return locals_->arguments_of(launch); });
  return prepared;
}

void GpuService::reset(const Prepared& prepared) {
  for (std::size_t i = 0; i < prepared.modules.size(); ++i)
    buffers_->set_symbols(prepared.modules[i]->module, prepared.plan.launches[i].symbols);
  buffers_->reset();
  locals_->reset();
}

void GpuService::launch(Prepared& prepared, CUstream stream) {
  locals_->clear(stream);
  for (std::size_t i = 0; i < prepared.functions.size(); ++i)
    prepared.functions[i].launch(prepared.plan.launches[i].geometry, stream, prepared.arguments[i].data());
}

void GpuService::run(const RunVariant& request, bool is_reference, Measurement& measurement) {
  const auto samples = static_cast<std::size_t>(request.samples);
  Prepared prepared = prepare(request.plan, true, is_reference);
  for (int tries = 0; tries < 2; ++tries) {
    for (std::size_t sample = 0; sample < samples; ++sample) {
      reset(prepared);
      meter_->queue(sample, [&](CUstream stream) { launch(prepared, stream); });
      if (!is_reference) comparison_->queue();
    }
    const std::vector<Finding> findings =
        buffers_->inspect(comparison_->findings(), measurement, is_reference);
    comparison_->judge(findings, samples, request.advise, measurement);
    if (findings[Meter::kFinding].count == 0 || !measurement.ok()) break;
  }
  measurement.metrics = meter_->read(samples);
}

Measurement GpuService::measure(const Plan& plan, const std::function<void(Measurement&)>& work) {
  constexpr std::size_t kKeptModules =
      24;  // For each step. That is enough for the finalists, which run in turn.
  const auto is_loaded = [&](const Launch& launch) { return modules_.contains(cache::digest(launch.image)); };
  if (modules_.size() >= kKeptModules * plan.launches.size() &&
      !std::ranges::all_of(plan.launches, is_loaded))
    modules_.clear();
  Measurement measurement;
  try {
    work(measurement);
  } catch (const jit::DriverError& error) {
    const bool refused =
        error.code() == CUDA_ERROR_INVALID_VALUE || error.code() == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
        error.code() == CUDA_ERROR_OUT_OF_MEMORY || error.code() == CUDA_ERROR_INVALID_CLUSTER_SIZE ||
        error.code() == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    measurement = {refused ? Status::over_limit : Status::crashed, error.what(), flaw_of(error.code())};
    if (refused) prober_->collect(Prober::kFindings);
  }
  // A wrong kernel may have left the variables of its module in any state.
  if (measurement.status == Status::wrong_result)
    for (const Launch& launch : plan.launches) modules_.erase(cache::digest(launch.image));
  return measurement;
}

Measurement GpuService::answer(const RunReference& request) {
  return measure(request.plan, [&](Measurement& measurement) {
    for (std::size_t phase = 0; phase < buffers_->phases() && measurement.ok(); ++phase) {
      buffers_->use_phase(phase);
      run({request.plan}, true, measurement);
      if (phase == 0 && measurement.ok() && buffers_->drop_poison()) run({request.plan}, true, measurement);
      if (measurement.ok()) comparison_->keep(measurement);
    }
    measurement.constant_inputs =
        measurement.ok() && request.survey_inputs && buffers_->inputs_are_constant();
  });
}

Measurement GpuService::answer(const RunVariant& request) {
  return measure(request.plan, [&](Measurement& measurement) { run(request, false, measurement); });
}

Measurement GpuService::answer(const Repeat& request) {
  return measure(request.plan, [&](Measurement& measurement) {
    const auto samples = static_cast<std::size_t>(request.samples);
    Meter& chosen = meter(request.meter);
    Prepared prepared = prepare(request.plan, false, false);
    const Meter::Work work = [&](CUstream stream) {
      buffers_->restore(request.restore, stream);
      launch(prepared, stream);
    };
    for (int tries = 0; tries < 2; ++tries) {
      reset(prepared);
      for (std::size_t sample = 0; sample < samples; ++sample) chosen.queue(sample, work);
      const auto findings = buffers_->inspect(Meter::kFinding + 1, measurement, false);
      if (findings[Meter::kFinding].count == 0 || !measurement.ok()) break;
    }
    measurement.metrics = chosen.read(samples);
  });
}

}  // namespace autotune::tuner
