// A Dispatcher's tuning: on request, and as the policy for a miss.
#include "tuner/measure/capture.hpp"
#include "tuner/runtime/conversions.hpp"
#include "tuner/runtime/dispatcher.hpp"
#include "tuner/runtime/snapshot.hpp"
#include "tuner/spec/json_values.hpp"

namespace autotune::runtime {
namespace {

/// Each waiting run holds a copy of its arguments in GPU memory.
constexpr std::size_t kMaxBacklog = 4;

tuner::Workload copy_now(const jit::Driver& driver, const ContextScope& scope, CUstream stream,
                         const tuner::Binding& binding, const Call& call) {
  if (is_capturing(driver, stream))
    fail_input("{}: the arguments cannot be copied while the stream is capturing a graph",
               binding.spec().name);
  return Snapshot(driver, scope, stream, binding, call, false).finish({});
}

}  // namespace

void Dispatcher::on_miss(SizeClass& size_class, const ContextScope& scope, CUstream stream,
                         const Call& call) {
  const Mode mode = services_->mode();
  const SizeSpan sizes = call.sizes();
  // A capturing stream has no data to copy yet, so the miss is left for a later launch.
  if (mode != Mode::best_known && is_capturing(services_->driver(), stream)) return;
  if (mode == Mode::background && services_->background().backlog() >= kMaxBacklog) return;
  // What runs meanwhile is compiled first, so that the tuning run finds it in the cache.
  if (mode == Mode::background) choice(size_class, sizes);
  std::unique_lock turn(tuning_mutex_, std::defer_lock);
  if (mode == Mode::tune) turn.lock();
  // In tune mode the flag stays up meanwhile, so that other threads wait for the winner.
  if (!(mode == Mode::tune ? size_class.missed.load() : size_class.missed.exchange(false))) return;
  const tuner::Binding binding = bind(size_class, sizes);
  try {
    services_->with_store([&](cache::Store& store) {
      store.put_kernel(program_.record());
      store.put_request({program_.identity(), size_class.problem});
      ++size_class.recorded;
    });
    if (mode == Mode::background) tune_in_background(size_class, scope, stream, call);
    if (mode == Mode::tune)
      tune_class(size_class, sizes,
                 [&] { return copy_now(services_->driver(), scope, stream, binding, call); });
  } catch (const std::exception& error) {
    warn_untuned(error);
  }
  size_class.missed = false;
}

void Dispatcher::record_use() noexcept {
  if (services_->mode() == Mode::pinned) return;
  try {
    const std::lock_guard lock(mutex_);
    std::optional<cache::KernelRecord> kernel;
    classes_.for_each([&](SizeClass& size_class) {
      const std::int64_t more = size_class.launches - size_class.recorded;
      if (more <= 0 || !size_class.tunable) return;
      if (!kernel) kernel = program_.record();
      services_->with_store([&](cache::Store& store) {
        store.note_use(*kernel, {kernel->kernel, size_class.problem, more});
        size_class.recorded += more;
      });
    });
  } catch (...) {
    return;  // The counts only decide what is tuned first.
  }
}

void Dispatcher::warn_untuned(const std::exception& error) {
  services_->warn(fmt::format("{} was not tuned, and runs with the best configuration that is known: {}",
                              program_.spec().name, error.what()));
}

bool Dispatcher::tuned(const tuner::Binding& binding) {
  return tuner::Ranking(history(), program_, binding).tuned();
}

void Dispatcher::refresh() {
  const std::lock_guard lock(mutex_);
  classes_.for_each([](SizeClass& size_class) { size_class.stale = true; });
}

/// Needs `tuning_mutex_`.
void Dispatcher::tune_class(SizeClass& size_class, SizeSpan sizes,
                            const std::function<std::optional<tuner::Workload>()>& data) {
  if (!size_class.tunable || services_->mode() == Mode::pinned) return;
  if (!size_class.stale && size_class.chain.load()->ranking.tuned()) return;
  const tuner::Binding binding = bind(size_class, sizes);
  if (!tuned(binding)) services_->tune(program_, binding.device(), binding.sizes(), data(), {}, false);
  refresh();
  size_class.missed = false;
}

void Dispatcher::tune_in_background(SizeClass& size_class, const ContextScope& scope, CUstream stream,
                                    const Call& call) {
  if (!services_->background().backlog()) return;  // The Session has ended.
  const tuner::Binding binding = bind(size_class, call.sizes());
  const auto snapshot = std::make_shared<Snapshot>(services_->driver(), scope, stream, binding, call, true);
  services_->background().add([self = shared_from_this(), binding, snapshot](const std::stop_token& stop) {
    try {
      if (!self->tuned(binding))
        self->services_->tune(self->program_, binding.device(), binding.sizes(), snapshot->finish(stop), stop,
                              true);
      self->refresh();
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) self->warn_untuned(error);
    }
  });
}

Choice Dispatcher::tune(const Problem& problem) {
  const tuner::Sizes sizes = to_sizes(program_.spec(), problem);
  const ContextScope scope(services_->driver(), nullptr, -1);
  SizeClass& size_class = class_of(scope, sizes);
  const std::lock_guard turn(tuning_mutex_);
  tune_class(size_class, sizes, [] { return std::nullopt; });
  return choice(size_class, sizes);
}

Choice Dispatcher::tune_on(CUstream stream, const Problem& sizes, std::span<const Arg> args) {
  Call call;
  signature_.pack(args, &sizes, call);
  const SizeSpan problem = call.sizes();
  const ContextScope scope(services_->driver(), stream, call.device);
  SizeClass& size_class = class_of(scope, problem);
  check_lengths(size_class, call);
  const std::lock_guard turn(tuning_mutex_);
  tune_class(size_class, problem,
             [&] { return copy_now(services_->driver(), scope, stream, bind(size_class, problem), call); });
  return choice(size_class, problem);
}

void Dispatcher::capture(const fs::path& path, CUstream stream, const Problem& sizes,
                         std::span<const Arg> args) {
  Call call;
  signature_.pack(args, &sizes, call);
  const SizeSpan problem = call.sizes();
  const ContextScope scope(services_->driver(), stream, call.device);
  const SizeClass& size_class = class_of(scope, problem);
  check_lengths(size_class, call);
  tuner::write_capture(path, program_, {problem.begin(), problem.end()},
                       copy_now(services_->driver(), scope, stream, bind(size_class, problem), call));
}

}  // namespace autotune::runtime
