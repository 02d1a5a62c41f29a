// The C++ interface: handles that pass each call on.
#include "base/text.hpp"
#include "runtime/conversions.hpp"
#include "runtime/family.hpp"
#include "runtime/plain_function.hpp"
#include "tuner/formats/load.hpp"

namespace autotune {
namespace {

template <class T>
T& held(const std::shared_ptr<T>& handle) {
  if (!handle) [[unlikely]]
    fail_input("this handle was moved from");
  return *handle;
}

std::shared_ptr<runtime::Launchable> with_callback(runtime::Launchable& target, runtime::Callback callback) {
  if (!callback.name) fail_input("a {} needs a name", callback.name.role());
  const auto shared = std::make_shared<const runtime::Callback>(std::move(callback));
  return target.varied([&](runtime::Variation& variation) { variation.callback = shared; });
}

tuner::Runs runs_of(runtime::Launchable& target) {
  tuner::Runs runs;
  for (runtime::Dispatcher* dispatcher : target.all())
    for (tuner::json::object& run : dispatcher->runs())
      if (!contains(runs, run)) runs.push_back(std::move(run));
  return runs;
}

// These cross the library's boundary by value or by reference. One that gains a member must also get a new
// [[gnu::abi_tag]], so that a program built before then fails to find its symbols, and never misreads it.
static_assert(sizeof(Options) ==
              4 * sizeof(std::string) + sizeof(Options::on_warning) + sizeof(std::vector<std::string>) + 16);
static_assert(sizeof(Choice) == sizeof(Values) + 24 && sizeof(LaunchShape) == 56);

}  // namespace

Mode mode_named(const std::string& name) {
  const std::vector<std::string> names{"best-known", "tune", "background", "pinned", "strict"};
  std::string word = lower_case(trimmed(name));
  std::ranges::replace(word, '_', '-');
  if (const auto mode = position_in<Mode>(names, word)) return *mode;
  fail_input("unknown mode '{}', given in code or in AUTOTUNE_MODE{}", name, suggestion(name, names));
}

[[gnu::hot]] void Kernel::launch_in(Stream stream, const Problem* sizes, const Arg* args,
                                    std::size_t count) const {
  // NOLINTBEGIN(*-static-cast-downcast): a virtual call would touch one more cache line.
  if (runtime::Launchable& target = held(target_); target.is_family)
    static_cast<runtime::Family&>(target).launch(stream, sizes, {args, count});
  else
    static_cast<runtime::Dispatcher&>(target).launch(stream, sizes, {args, count});
  // NOLINTEND(*-static-cast-downcast)
}

Choice Kernel::tune(const Problem& problem, Retune retune) const {
  return held(target_).latest().tune(problem, retune);
}

Choice Kernel::tune_in(Stream stream, const std::vector<Arg>& args, const Problem& sizes,
                       Retune retune) const {
  Choice choice;
  held(target_).serve(stream, &sizes, args, [&](runtime::Dispatcher& dispatcher, std::span<const Arg> own) {
    choice = dispatcher.tune_on(stream, sizes, own, retune);
  });
  return choice;
}

Verification Kernel::verify(const Problem& problem) const { return held(target_).latest().verify(problem); }

Kernel Kernel::with_tag(const std::string& tag) const {
  return Kernel(held(target_).varied([&](runtime::Variation& variation) { variation.tag = tag; }));
}

Kernel Kernel::with_config(const Values& config) const {
  return Kernel(held(target_).varied(
      [&](runtime::Variation& variation) { variation.config = runtime::to_settings(config); }));
}

Kernel Kernel::with_reference(const std::string& name,
                              std::function<void(const HostArguments&)> reference) const {
  if (!reference) fail_input("the reference '{}' is an empty function", name);
  return Kernel(
      with_callback(held(target_), {{name, false}, [write = std::move(reference)](const HostArguments& args) {
                                      write(args);
                                      return std::string();
                                    }}));
}

Kernel Kernel::with_judge(const std::string& name,
                          std::function<std::string(const HostArguments&)> judge) const {
  if (!judge) fail_input("the judge '{}' is an empty function", name);
  return Kernel(with_callback(held(target_), {{name, true}, std::move(judge)}));
}

std::int64_t Kernel::misses() const {
  std::int64_t count = 0;
  for (const runtime::Dispatcher* dispatcher : held(target_).all()) count += dispatcher->misses();
  return count;
}

void Kernel::capture_in(const std::string& path, Stream stream, const std::vector<Arg>& args,
                        const Problem& sizes) const {
  held(target_).serve(stream, &sizes, args, [&](runtime::Dispatcher& dispatcher, std::span<const Arg> own) {
    dispatcher.capture(path, stream, sizes, own);
  });
}

Choice Kernel::lookup(const Problem& problem) const { return held(target_).latest().lookup(problem); }

std::size_t Kernel::workspace_bytes(const Problem& problem) const {
  return held(target_).latest().workspace_bytes(problem);
}

void Kernel::save_spec(const std::string& path) const { held(target_).save_spec(path); }

std::string Kernel::results() const {
  const tuner::Runs runs = runs_of(held(target_));
  return tuner::json_text(tuner::json::array(runs.begin(), runs.end()));
}

std::string Kernel::report() const {
  const tuner::Runs runs = runs_of(held(target_));
  return runs.empty() ? "" : tuner::page_text(runs);
}

std::vector<ArgumentInfo> Kernel::arguments() const { return held(target_).arguments(); }

bool Kernel::has_shapes() const { return held(target_).has_shapes; }

void Function::launch_in(Stream stream, const LaunchShape& shape, const Arg* args, std::size_t count) const {
  held(function_).launch(stream, shape, {args, count});
}

Session::Session(Options options) : services_(std::make_shared<runtime::Services>(std::move(options))) {}

Session::~Session() {
  if (services_) services_->close();
}

Kernel Session::kernel(const std::string& spec, const Values& constants) const {
  return Kernel(held(services_).dispatcher(
      tuner::Program(tuner::load_spec(spec, runtime::to_settings(constants))), {}, services_));
}

Kernel Session::kernel_from_text(const std::string& spec, const std::string& source,
                                 const Values& constants) const {
  return Kernel(held(services_).dispatcher(
      tuner::Program(tuner::spec_from_text(spec, source, runtime::to_settings(constants))), {}, services_));
}

Kernel Session::kernel(const SpecBuilder& spec) const {
  held(services_);
  return Kernel(std::make_shared<runtime::Family>(
      services_, std::make_shared<const tuner::Sketch>(runtime::to_keys(spec.settings_), spec.source_),
      runtime::Variation()));
}

Function Session::compile(const std::string& source, const std::string& name,
                          const std::vector<std::string>& options) const {
  held(services_);
  return Function(std::make_shared<runtime::PlainFunction>(services_, source, name, options));
}

void Session::on_miss(std::function<void(const Miss&)> handler) const {
  held(services_).set_miss_handler(std::move(handler));
}

void Session::on_progress(std::function<void(const TuningProgress&)> handler) const {
  held(services_).set_progress_handler(std::move(handler));
}

std::shared_ptr<void> Session::tune_every_launch() const {
  held(services_);
  return runtime::Services::tune_every_launch(services_);
}

void Session::wait() const { held(services_).wait(); }

}  // namespace autotune
