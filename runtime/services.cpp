#include "runtime/services.hpp"

#include "base/once.hpp"
#include "cache/file.hpp"
#include "jit/compile/service.hpp"
#include "runtime/dispatcher.hpp"
#include "tuner/measure/capacity.hpp"
#include "tuner/problem/json_values.hpp"

namespace autotune::runtime {
namespace {

/// The application's handler, or else one that prints. Whatever the handler throws is ignored.
Warn handler_of_warnings(const Options& options) {
  return [&options](const std::string& message) {
    try {
      options.on_warning ? options.on_warning(message)
                         : fmt::print(stderr, "autotune: warning: {}\n", message);
    } catch (...) {
      return;
    }
  };
}

Environment environment_with(const Options& options) {
  Environment environment = Environment::read();
  if (!options.cache.empty()) environment.cache = options.cache;
  if (!options.objective.empty()) environment.objective = options.objective;
  if (!options.worker.empty()) environment.worker = options.worker;
  if (!options.shared_caches.empty())
    environment.shared_caches.assign(options.shared_caches.begin(), options.shared_caches.end());
  // The application may change its working folder before a worker starts.
  for (fs::path* path : {&environment.cache, &environment.worker})
    if (!path->empty()) *path = fs::absolute(*path);
  for (fs::path& path : environment.shared_caches)
    if (!path.empty()) path = fs::absolute(path);
  cache::open_log(environment, handler_of_warnings(options));
  return environment;
}

Environment with_no_warnings_given(Environment environment) {
  environment.warn_once = std::make_shared<WarnOnce>();
  return environment;
}

}  // namespace

Services::OfThisProcess::OfThisProcess(Services& services)
    : environment(with_no_warnings_given(services.environment_)),
      store(environment, [&services](const std::string& message) { services.warn(message); }),
      writer(environment, [&services](const std::string& message) { services.warn(message); }) {}

Services::Services(Options options)
    : options_(std::move(options)),
      environment_(environment_with(options_)),
      budget_(options_.budget.empty() ? tuner::Budget() : tuner::parse_budget(options_.budget)),
      mode_(options_.mode || environment_.mode.empty() ? options_.mode : mode_named(environment_.mode)),
      own_(*this) {
  if (options_.jobs < 0 || options_.jobs > 1024)
    fail_input("jobs is {}, and must be 0 to 1024", options_.jobs);
  // Opening the cache takes as long as reading a spec, which the caller does next, so the two overlap. A
  // launch that follows at once finds the lock still held.
  own_.opening = std::jthread([this](const std::stop_token& stop) {
    try {
      const cache::ReadLock lock(own_.store);
      own_.store.revision();
      Mailbox<int>().pop(stop, Clock::now() + std::chrono::milliseconds(3));
    } catch (const std::bad_alloc&) {
      return;  // The first launch opens it.
    }
  });
}

const jit::Driver& Services::start_driver() {
  const Lock lock(own_.mutex);
  if (!own_.driver) own_.ready_driver.store(&own_.driver.emplace(environment_), std::memory_order_release);
  return *own_.driver;
}

const jit::Device& Services::device(int ordinal) {
  const jit::Driver& api = driver();
  const Lock lock(own_.mutex);
  if (!own_.devices.contains(ordinal)) own_.devices[ordinal] = jit::query_device(api, ordinal);
  return own_.devices[ordinal];
}

const jit::Compiler& Services::compiler_for(const jit::Device& device) {
  const Lock lock(own_.compilers_mutex);
  return own_.compilers.try_emplace(device.cc, environment_, device).first->second;
}

jit::Binary Services::binary(const jit::Recipe& recipe, const jit::Device& device,
                             const std::string& compiler) {
  // Another thread stores a new binary, so that a slow disk or a locked file delays the launch only briefly.
  const auto save = [this](const cache::BinaryKey& key, const cache::BinaryRecord& record, cache::Claim) {
    own_.writer.add([key, record](cache::Store& store) {
      store.binaries().put(key, record);
      store.binaries().favour(key.recipe);
    });
    own_.writer.wait(CacheWriter::kLaunchPatience);
  };
  const jit::CompileService service(own_.store, device, save);
  std::optional<jit::KeyedBinary> found = service.find_runnable(recipe, compiler);
  if (found) own_.store.binaries().favour(found->key.recipe);
  own_.store.unlock_file();  // Compiling or loading may take long.
  try {
    if (found && found->stale) compiler_for(device);
  } catch (const Error&) {
    found->stale = false;
  }
  if (found && !found->stale) return std::move(found->binary);

  // A tuning run that waits for this thread may hold the claim on the same binary.
  jit::KeyedBinary built = service.build(recipe, compiler_for(device), {}, !Foreground::is_calling());
  if (!built.compiled) own_.store.binaries().favour(built.key.recipe);
  return std::move(built.binary);
}

Built Services::build(const jit::Recipe& recipe, const jit::Device& device, ContextId context,
                      const std::string& compiler) {
  const std::tuple key(context, recipe.digest(), compiler);
  if (const Lock lock(own_.mutex); own_.built.contains(key)) return own_.built.at(key);
  Built built{binary(recipe, device, compiler)};
  if (built.binary.ok()) built.loaded = load_once(driver(), built.binary, context);
  std::string().swap(built.binary.image);
  const Lock lock(own_.mutex);
  if (built.binary.repeatable()) own_.built.try_emplace(key, built);
  return built;
}

Mode Services::mode_on(const jit::Device& device, Mode mode) {
  if (!device.mps || environment_.tune_under_mps || (mode != Mode::tune && mode != Mode::background))
    return mode;
  if (!own_.warned_of_mps.exchange(true))
    warn(
        "launches tune nothing, since the GPU is shared through MPS, where a variant that faults ends every "
        "process. Their misses are recorded for `autotune warm`. AUTOTUNE_TUNE_UNDER_MPS=1 accepts the risk");
  return Mode::best_known;
}

void Services::with_tuner(const TunerTask& task,
                          const std::function<void(tuner::Tuner&, tuner::TuneOptions&)>& work) {
  std::unique_lock turn(own_.tuning_mutex, std::defer_lock);
  while (!turn.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20)))
    if (task.stop.stop_requested()) fail_cancelled();
  tuner::TuneOptions options;
  options.budget = budget_;
  options.replace_loaded = true;
  options.doubt_lengths = task.doubt_lengths;
  if (task.progress) options.progress = task.progress;
  options.compile.jobs = static_cast<std::size_t>(options_.jobs);
  options.beside_application = task.memory_limit.has_value();
  if (options.beside_application && options_.jobs == 0)
    options.compile.jobs = (tuner::Capacity::current().compile_jobs() + 1) / 2;
  tuner::Tuner tuner(
      {own_.environment, 0, task.device.uuid, task.memory_limit},
      [this](const std::string& message) { warn(message); }, task.stop);
  // Where the cache's file cannot be used, each Store has a memory of its own.
  tuner.store().take_missed_writes(own_.store);
  try {
    work(tuner, options);
  } catch (const Error&) {
    own_.store.take_missed_writes(tuner.store());
    throw;
  }
  own_.store.take_missed_writes(tuner.store());
}

void Services::tune(const TunerTask& task, const tuner::Sizes& sizes, std::optional<tuner::Workload> workload,
                    Retune retune, bool for_launch) {
  with_tuner(task, [&](tuner::Tuner& tuner, tuner::TuneOptions& options) {
    options.force = retune == Retune::force;
    options.for_launch = for_launch;
    const tuner::TuneResult result = tuner.tune(task.program, sizes, options, std::move(workload));
    if (!result.failure.empty()) throw Error(Error::Kind::no_configuration, result.failure);
  });
}

tuner::Findings Services::verify(const TunerTask& task, const tuner::VerifyRequest& request, bool& settled) {
  tuner::Findings findings;
  with_tuner(task, [&](tuner::Tuner& tuner, const tuner::TuneOptions& options) {
    findings = tuner.verify(task.program, request, options);
    settled = !tuner.needs_verifying(task.program, request);
  });
  return findings;
}

void Services::check_lengths(const TunerTask& task, const tuner::Sizes& sizes, tuner::Workload copy) {
  with_tuner(task, [&](tuner::Tuner& tuner, const tuner::TuneOptions& options) {
    tuner.check_lengths(task.program, sizes, std::move(copy), options);
  });
}

std::shared_ptr<void> Services::tune_every_launch(const std::shared_ptr<Services>& self) {
  ++self->tuning_scopes_;
  std::shared_ptr<void> scope(self.get(), [self](void* /*services*/) { --self->tuning_scopes_; });
  Lock lock(self->own_.mutex);
  const auto dispatchers = self->own_.dispatchers;
  lock.unlock();
  for (const auto& entry : dispatchers)
    if (const auto dispatcher = entry.second.lock()) dispatcher->forget_misses();
  return scope;
}

void Services::set_progress_handler(std::function<void(const TuningProgress&)> handler) {
  const Lock lock(own_.mutex);
  on_progress_.swap(handler);
}

void Services::report_progress(const TuningProgress& progress) {
  Lock lock(own_.mutex);
  const auto handler = on_progress_;
  lock.unlock();
  if (handler) handler(progress);
}

void Services::set_miss_handler(std::function<void(const Miss&)> handler) {
  const Lock lock(own_.mutex);
  on_miss_.swap(handler);
}

void Services::report_miss(const Miss& miss) noexcept {
  try {
    Lock lock(own_.mutex);
    const auto handler = on_miss_;
    lock.unlock();
    if (handler) handler(miss);
  } catch (...) {
    return;  // A launch that can run does, whatever the handler does.
  }
}

std::shared_ptr<Dispatcher> Services::dispatcher(tuner::Program program, Variation variation,
                                                 const std::shared_ptr<Services>& self) {
  if (!environment_.objective.empty()) program = program.with_objective(environment_.objective);
  const std::string key =
      cache::KeyBuilder("dispatcher")
          .add("code", program.identity())
          .add("name", program.spec().name)
          .add("spec", program.bundle().spec)
          .add("tag", variation.tag)
          .add("config", variation.config ? tuner::json_text(tuner::settings_json(*variation.config)) : "")
          .add("callback", fmt::format("{} {}", fmt::ptr(variation.callback.get()), variation.sketched))
          .finish();
  const Lock lock(own_.mutex);
  std::erase_if(own_.dispatchers, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Dispatcher> shared = own_.dispatchers[key].lock();
  if (!shared)
    own_.dispatchers[key] = shared =
        std::make_shared<Dispatcher>(self, std::move(program), std::move(variation));
  return shared;
}

void Services::wait() {
  while (!own_.background.wait(Seconds(0.02))) report_progress({});
  own_.writer.wait(Seconds(60));
}

void Services::close() noexcept {
  own_.background.end();
  own_.writer.end();
  Lock lock(own_.mutex);
  const auto dispatchers = std::exchange(own_.dispatchers, {});
  lock.unlock();
  for (const auto& entry : dispatchers)
    if (const auto dispatcher = entry.second.lock()) dispatcher->record_use();
}

void Services::warn(const std::string& message) noexcept {
  try {
    (*own_.environment.warn_once)(handler_of_warnings(options_), message, message);
  } catch (...) {
    return;  // A warning must not fail a launch.
  }
}

}  // namespace autotune::runtime
