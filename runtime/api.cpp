// The C++ interface: handles that pass each call on.
#include "base/text.hpp"
#include "runtime/conversions.hpp"
#include "runtime/dispatcher.hpp"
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

// These cross the library's boundary by value or by reference. One that gains a member must also get a new
// [[gnu::abi_tag]], so that a program built before then fails to find its symbols, and never misreads it.
static_assert(sizeof(Options) ==
              3 * sizeof(std::string) + sizeof(Options::on_warning) + sizeof(std::vector<std::string>) + 16);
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
  held(dispatcher_).launch(stream, sizes, {args, count});
}

Choice Kernel::tune(const Problem& problem, Retune retune) const {
  return held(dispatcher_).tune(problem, retune);
}

Choice Kernel::tune_in(Stream stream, const std::vector<Arg>& args, const Problem& sizes,
                       Retune retune) const {
  return held(dispatcher_).tune_on(stream, sizes, args, retune);
}

Verification Kernel::verify(const Problem& problem) const { return held(dispatcher_).verify(problem); }

Kernel Kernel::with_tag(const std::string& tag) const { return Kernel(held(dispatcher_).with_tag(tag)); }

std::int64_t Kernel::misses() const { return held(dispatcher_).misses(); }

void Kernel::capture_in(const std::string& path, Stream stream, const std::vector<Arg>& args,
                        const Problem& sizes) const {
  held(dispatcher_).capture(path, stream, sizes, args);
}

Choice Kernel::lookup(const Problem& problem) const { return held(dispatcher_).lookup(problem); }

std::size_t Kernel::workspace_bytes(const Problem& problem) const {
  return held(dispatcher_).workspace_bytes(problem);
}

bool Kernel::has_shapes() const { return held(dispatcher_).has_shapes(); }

void Function::launch_in(Stream stream, const LaunchShape& shape, const Arg* args, std::size_t count) const {
  held(function_).launch(stream, shape, {args, count});
}

Session::Session(Options options) : services_(std::make_shared<runtime::Services>(std::move(options))) {}

Session::~Session() {
  if (services_) services_->close();
}

Kernel Session::kernel(const std::string& spec, const Values& constants) const {
  return Kernel(held(services_).dispatcher(
      tuner::Program(tuner::load_spec(spec, runtime::to_settings(constants))), services_));
}

Kernel Session::kernel_from_text(const std::string& spec, const std::string& source,
                                 const Values& constants) const {
  return Kernel(held(services_).dispatcher(
      tuner::Program(tuner::spec_from_text(spec, source, runtime::to_settings(constants))), services_));
}

Function Session::compile(const std::string& source, const std::string& name,
                          const std::vector<std::string>& options) const {
  held(services_);
  return Function(std::make_shared<runtime::PlainFunction>(services_, source, name, options));
}

void Session::on_miss(std::function<void(const Miss&)> handler) const {
  held(services_).set_miss_handler(std::move(handler));
}

void Session::wait() const { held(services_).wait(); }

}  // namespace autotune
