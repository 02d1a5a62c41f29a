#pragma once

#include <autotune/autotune.hpp>
#include <future>
#include <set>

#include "cache/store.hpp"
#include "jit/compiler.hpp"
#include "jit/module.hpp"
#include "tuner/measure/tuner.hpp"
#include "tuner/runtime/background.hpp"
#include "tuner/runtime/context.hpp"

namespace autotune::runtime {

/// A kernel that is loaded into one context.
struct Loaded {
  jit::Function function;
  std::vector<jit::DeviceSpan> symbols;
  jit::Resources resources;  ///< Last, since a warm launch reads only the others.
};

/// What the kernels of one Session share. Thread-safe, and each part starts when it is first needed.
class Services {
 public:
  explicit Services(Options options);

  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] bool pinned() const { return mode_ == Mode::pinned || mode_ == Mode::strict; }
  [[nodiscard]] Background& background() { return background_; }

  const jit::Driver& driver() {
    if (const jit::Driver* ready = ready_driver_.load(std::memory_order_acquire)) [[likely]]
      return *ready;
    return start_driver();
  }

  /// The reference stays valid.
  const jit::Device& device(int ordinal);

  template <class Work>
  auto with_store(const Work& work) {
    const std::lock_guard lock(store_mutex_);
    return work(store_);
  }

  /// From the cache, without loading NVRTC, or else compiled in this process, which needs no worker.
  /// `compiler` names the one whose binary is preferred.
  jit::Binary binary(const jit::Recipe& recipe, const jit::Device& device, const std::string& compiler = {});

  /// It loads NVRTC.
  const jit::Toolkit& toolkit(const jit::Device& device) { return compiler_for(device).toolkit(); }

  /// Into the current context, where it stays: a graph that holds the kernel may outlive all of autotune.
  Loaded load(const jit::Binary& binary, const jit::Recipe& recipe, ContextId context);

  /// Where and how a Tuner is to work.
  struct Errand {
    const tuner::Program& program;
    const jit::Device& device;
    std::stop_token stop;
    bool in_background = false;
  };

  /// Throws if nothing worked.
  void tune(const Errand& errand, const tuner::Sizes& sizes, std::optional<tuner::Workload> workload,
            Retune retune);

  /// `settled` tells whether nothing is left to check for `request`.
  tuner::Findings verify(const Errand& errand, const tuner::VerifyRequest& request, bool& settled);

  void set_miss_handler(std::function<void(const Miss&)> handler);
  void tell(const Miss& miss) noexcept;

  /// The dispatcher for `program`, shared with any Kernel that has the same one.
  std::shared_ptr<Dispatcher> dispatcher(tuner::Program program, const std::shared_ptr<Services>& self);

  /// Ends background tuning, and records the use of the kernels, which may never be destroyed.
  void close() noexcept;

  /// Once for each message.
  void warn(const std::string& message) noexcept;

 private:
  [[gnu::noinline]] const jit::Driver& start_driver();
  const jit::Compiler& compiler_for(const jit::Device& device);

  /// One Tuner at a time, since two would disturb each other's times.
  void with_tuner(const Errand& errand, const std::function<void(tuner::Tuner&, tuner::TuneOptions&)>& work);

  Options options_;
  Environment environment_;
  Mode mode_;
  tuner::Budget budget_;

  std::mutex mutex_;  ///< For the members down to the next blank line. Never held for long.
  std::optional<jit::Driver> driver_;
  std::map<int, jit::Device> devices_;
  std::map<std::string, std::weak_ptr<Dispatcher>> dispatchers_;
  std::map<std::pair<ContextId, std::string>, Loaded> loaded_;
  std::function<void(const Miss&)> on_miss_;

  std::atomic<const jit::Driver*> ready_driver_ = nullptr;
  std::mutex compilers_mutex_;
  std::map<int, jit::Compiler> compilers_;  ///< By compute capability: an old GPU needs an old NVRTC.
  std::mutex warnings_mutex_;
  std::set<std::string> warnings_;
  std::mutex store_mutex_;
  cache::Store store_;
  std::future<void> opening_;  ///< After the store, since its destructor waits for it.
  std::timed_mutex tuning_mutex_;
  Background background_;
};

}  // namespace autotune::runtime
