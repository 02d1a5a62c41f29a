// How a Dispatcher starts work in the background, within its share of the GPU's memory.
#include "runtime/dispatcher.hpp"
#include "runtime/snapshot.hpp"
#include "tuner/measure/gpu_memory.hpp"

namespace autotune::runtime {

/// A launch's arguments while their job waits.
struct Dispatcher::Copy {
  Copy(const jit::Driver& driver, const ContextScope& scope, const tuner::Binding& binding, const Call& call)
      : snapshot(driver, scope, binding, call),
        context(scope.handle()),
        context_id(scope.id()),
        worker_bytes(tuner::worker_bytes(binding.device(), snapshot.layout())) {}

  MemoryShare::Grant grant;  // First, so that it outlasts the memory.
  Snapshot snapshot;
  CUcontext context;
  ContextId context_id;
  std::uint64_t worker_bytes;
};

/// Work must wait while the background is full, while the stream captures a graph and so has no data yet, and
/// while other work waits for this thread.
bool Dispatcher::can_start_work(const SizeClass& size_class, Mode mode, CUstream stream) const {
  constexpr std::size_t kMaxBacklog = 4;  // Each waiting job holds a copy of its arguments in GPU memory.
  if (mode == Mode::tune && Foreground::is_calling()) return false;
  if (mode == Mode::background &&
      (services_->background().backlog() >= kMaxBacklog || Clock::now() < size_class.next_try.load()))
    return false;
  return (mode != Mode::tune && mode != Mode::background) || !is_capturing(services_->driver(), stream);
}

void Dispatcher::start_in_background(const Occasion& occasion, const ContextScope& scope, CUstream stream,
                                     Job job) {
  if (!services_->background().backlog()) return;  // The Session has ended.
  SizeClass& size_class = occasion.size_class;
  const tuner::Binding binding = bind(size_class, occasion.sizes());
  const auto copy = std::make_shared<Copy>(services_->driver(), scope, binding, *occasion.call);
  copy->grant = services_->memory_share().for_copy(services_->driver(), *size_class.device,
                                                   copy->snapshot.layout().bytes(), copy->worker_bytes);
  if (!copy->grant) return put_off(size_class, job, copy->worker_bytes);
  copy->snapshot.start(stream, true);
  services_->background().add([self = shared_from_this(), &size_class, binding, job = std::move(job),
                               copy](const std::stop_token& stop) {
    try {
      self->run_job(size_class, binding, job, *copy, stop);
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) self->warn_of_failure(job.name, error);
    }
  });
}

void Dispatcher::run_job(SizeClass& size_class, const tuner::Binding& binding, const Job& job, Copy& copy,
                         const std::stop_token& stop) {
  if (!job.needed()) return refresh_in_background(size_class, binding);
  tuner::Workload data = copy.snapshot.finish(stop);
  copy.grant.reset();
  const MemoryShare::Grant grant = [&] {
    const ContextScope scope(services_->driver(), copy.context, copy.context_id);
    return services_->memory_share().for_worker(services_->driver(), *size_class.device, copy.worker_bytes);
  }();
  if (!grant) return put_off(size_class, job, copy.worker_bytes);
  bool again = false;
  try {
    again = job.work({program_, *size_class.device, stop, *grant, variation_.sketched}, std::move(data));
  } catch (const Error&) {
    // Even a run that fails may have found something wrong.
    stop.stop_requested() ? refresh() : refresh_in_background(size_class, binding);
    throw;
  }
  refresh_in_background(size_class, binding);
  if (again) job.ask_again();
}

void Dispatcher::put_off(SizeClass& size_class, const Job& job, std::uint64_t bytes) {
  size_class.next_try = Clock::now() + std::chrono::milliseconds(500);
  job.ask_again();
  // While other jobs hold memory, that is the likelier cause, and it passes.
  if (services_->background().backlog() <= 1U && !warned_of_memory_.exchange(true))
    services_->warn(
        fmt::format("{} is not {} yet, since that takes {} MiB of GPU memory, and background work may have "
                    "1/{} of what is free. It waits for more, and `autotune warm` can do the work instead",
                    program_.spec().name, job.name, bytes >> 20, MemoryShare::kParts));
}

}  // namespace autotune::runtime
