#include "runtime/services.hpp"

#include "base/once.hpp"
#include "jit/compile/stored.hpp"
#include "jit/cuda/target.hpp"
#include "runtime/dispatcher.hpp"
#include "tuner/measure/capacity.hpp"

namespace autotune::runtime {
namespace {

Environment environment_with(const Options& options) {
  Environment environment = Environment::read();
  if (!options.cache.empty()) environment.cache = options.cache;
  if (!options.worker.empty()) environment.worker = options.worker;
  if (!options.shared_caches.empty())
    environment.shared_caches.assign(options.shared_caches.begin(), options.shared_caches.end());
  // The application may change its working folder before a worker starts.
  for (fs::path* path : {&environment.cache, &environment.worker})
    if (!path->empty()) *path = fs::absolute(*path);
  for (fs::path& path : environment.shared_caches)
    if (!path.empty()) path = fs::absolute(path);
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
      mode_(options_.mode               ? *options_.mode
            : environment_.mode.empty() ? Mode::best_known
                                        : mode_named(environment_.mode)),
      own_(*this) {
  if (options_.jobs < 0 || options_.jobs > 1024)
    fail_input("jobs is {}, and must be 0 to 1024", options_.jobs);
  // Opening the cache takes as long as reading a spec, which the caller does next, so the two overlap. A
  // launch that follows at once finds the lock still held.
  own_.opening = std::jthread([this](const std::stop_token& stop) {
    try {
      const Reading reading(*this);
      with_store(std::mem_fn(&cache::Store::revision));
      Mailbox<int>().pop(stop, Clock::now() + std::chrono::milliseconds(3));
    } catch (const std::bad_alloc&) {
      return;  // The first launch opens it.
    }
  });
}

const jit::Driver& Services::start_driver() {
  const std::lock_guard lock(own_.mutex);
  if (!own_.driver) own_.ready_driver.store(&own_.driver.emplace(environment_), std::memory_order_release);
  return *own_.driver;
}

const jit::Device& Services::device(int ordinal) {
  const jit::Driver& api = driver();
  const std::lock_guard lock(own_.mutex);
  if (!own_.devices.contains(ordinal)) own_.devices[ordinal] = jit::query_device(api, ordinal);
  return own_.devices[ordinal];
}

const jit::Compiler& Services::compiler_for(const jit::Device& device) {
  const std::lock_guard lock(own_.compilers_mutex);
  return own_.compilers.try_emplace(device.cc, environment_, device).first->second;
}

jit::Binary Services::binary(const jit::Recipe& recipe, const jit::Device& device,
                             const std::string& compiler) {
  const auto stored = [&](const cache::BinaryKey& key) {
    return jit::from_record(with_store([&](cache::Store& store) {
      auto record = store.binary(key);
      if (record) store.favour(key.recipe);
      return record;
    }));
  };
  auto found = with_store([&](cache::Store& store) {
    auto known = jit::find_binary(store, recipe, device, compiler);
    if (known) store.favour(known->key.recipe);
    store.end_reading();  // A compile or a load may take long.
    return known;
  });
  if (found) return std::move(found->binary);

  const jit::Compiler& nvrtc = compiler_for(device);
  const cache::BinaryKey key =
      recipe.key(nvrtc.toolkit(), jit::choose_target(nvrtc.toolkit(), device, recipe.target_request));
  if (auto binary = stored(key)) return std::move(*binary);
  cache::Claim claim = with_store([&](cache::Store& store) { return store.claim(key); });
  claim.take();
  if (auto binary = stored(key)) return std::move(*binary);
  jit::Binary binary = nvrtc.compile(recipe, key.target);
  if (!binary.repeatable()) return binary;
  own_.writer.add([key, record = jit::to_record(binary)](cache::Store& store) {
    store.put_binary(key, record);
    store.favour(key.recipe);
  });
  own_.writer.wait(
      CacheWriter::kLaunchPatience);  // With the claim, so that those who wait for it find the binary.
  return binary;
}

Built Services::build(const jit::Recipe& recipe, const jit::Device& device, ContextId context,
                      const std::string& compiler) {
  const std::tuple key(context, recipe.digest(), compiler);
  if (const std::lock_guard lock(own_.mutex); own_.built.contains(key)) return own_.built.at(key);
  Built built{binary(recipe, device, compiler)};
  if (built.binary.ok()) built.loaded = load_once(driver(), built.binary, context);
  std::string().swap(built.binary.image);
  const std::lock_guard lock(own_.mutex);
  if (built.binary.repeatable()) own_.built.try_emplace(key, built);
  return built;
}

Mode Services::mode_on(const jit::Device& device) {
  if (!device.mps || environment_.tune_under_mps || (mode_ != Mode::tune && mode_ != Mode::background))
    return mode_;
  if (!own_.warned_of_mps.exchange(true))
    warn(
        "launches tune nothing, since the GPU is shared through MPS, where a variant that faults ends every "
        "process. "
        "Their misses are recorded for `autotune warm`. AUTOTUNE_TUNE_UNDER_MPS=1 accepts the risk");
  return Mode::best_known;
}

void Services::with_tuner(const Errand& errand,
                          const std::function<void(tuner::Tuner&, tuner::TuneOptions&)>& work) {
  std::unique_lock turn(own_.tuning_mutex, std::defer_lock);
  while (!turn.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20)))
    if (errand.stop.stop_requested()) fail_cancelled();
  tuner::TuneOptions options;
  options.budget = budget_;
  options.replace_loaded = true;
  options.compile.jobs = static_cast<std::size_t>(options_.jobs);
  options.beside_application = errand.memory_limit.has_value();
  if (options.beside_application && options_.jobs == 0)
    options.compile.jobs = (tuner::Capacity::current().compile_jobs() + 1) / 2;
  tuner::Tuner tuner(
      {own_.environment, 0, errand.device.uuid, errand.memory_limit},
      [this](const std::string& message) { warn(message); }, errand.stop);
  // Where the cache's file cannot be used, each Store has a memory of its own.
  with_store([&](const cache::Store& store) { tuner.store().take_missed_writes(store); });
  const auto hand_back = [&] {
    with_store([&](cache::Store& store) { store.take_missed_writes(tuner.store()); });
  };
  try {
    work(tuner, options);
  } catch (const Error&) {
    hand_back();
    throw;
  }
  hand_back();
}

void Services::tune(const Errand& errand, const tuner::Sizes& sizes, std::optional<tuner::Workload> workload,
                    Retune retune) {
  with_tuner(errand, [&](tuner::Tuner& tuner, tuner::TuneOptions& options) {
    options.force = retune == Retune::force;
    const tuner::TuneResult result = tuner.tune(errand.program, sizes, options, std::move(workload));
    if (!result.failure.empty()) throw Error(Error::Kind::no_configuration, result.failure);
  });
}

tuner::Findings Services::verify(const Errand& errand, const tuner::VerifyRequest& request, bool& settled) {
  tuner::Findings findings;
  with_tuner(errand, [&](tuner::Tuner& tuner, const tuner::TuneOptions& options) {
    findings = tuner.verify(errand.program, request, options);
    settled = !tuner.needs_verifying(errand.program, request);
  });
  return findings;
}

void Services::set_miss_handler(std::function<void(const Miss&)> handler) {
  const std::lock_guard lock(own_.mutex);
  on_miss_.swap(handler);
}

void Services::tell(const Miss& miss) noexcept {
  try {
    std::unique_lock lock(own_.mutex);
    const auto handler = on_miss_;
    lock.unlock();
    if (handler) handler(miss);
  } catch (...) {
    return;  // A launch that can run does, whatever the handler does.
  }
}

std::shared_ptr<Dispatcher> Services::dispatcher(tuner::Program program,
                                                 const std::shared_ptr<Services>& self) {
  const std::string key = cache::KeyBuilder("dispatcher")
                              .add("code", program.identity())
                              .add("name", program.spec().name)
                              .add("spec", program.bundle().spec)
                              .add("tag", program.tag())
                              .finish();
  const std::lock_guard lock(own_.mutex);
  std::erase_if(own_.dispatchers, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Dispatcher> shared = own_.dispatchers[key].lock();
  if (!shared) own_.dispatchers[key] = shared = std::make_shared<Dispatcher>(self, std::move(program));
  return shared;
}

void Services::wait() {
  own_.background.wait();
  own_.writer.wait(Seconds(60));
}

void Services::close() noexcept {
  own_.background.end();
  own_.writer.end();
  std::unique_lock lock(own_.mutex);
  const auto dispatchers = std::exchange(own_.dispatchers, {});
  lock.unlock();
  for (const auto& entry : dispatchers)
    if (const auto dispatcher = entry.second.lock()) dispatcher->record_use();
}

void Services::warn(const std::string& message) noexcept {
  try {
    if (const std::lock_guard lock(own_.warnings_mutex); !own_.warnings.insert(message).second) return;
    options_.on_warning ? options_.on_warning(message)
                        : fmt::print(stderr, "autotune: warning: {}\n", message);
  } catch (...) {
    return;  // A warning must not fail a launch, whatever its handler does.
  }
}

}  // namespace autotune::runtime
