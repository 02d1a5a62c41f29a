#pragma once

#include <autotune/autotune.hpp>

#include "cache/store.hpp"
#include "jit/compile/compiler.hpp"
#include "runtime/background.hpp"
#include "runtime/cache_writer.hpp"
#include "runtime/launchable.hpp"
#include "runtime/memory_share.hpp"
#include "runtime/modules.hpp"
#include "tuner/tune/tuner.hpp"

namespace autotune::runtime {

/// The outcome of a compile, without its image, and the loaded kernel if the compile succeeded.
struct Built {
  jit::Binary binary;
  std::optional<Loaded> loaded;
};

/// What the kernels of one Session share. Thread-safe, and each part starts when it is first needed.
class Services {
 public:
  explicit Services(Options options);

  /// An `eager` kernel tunes unless the session was given a mode.
  [[nodiscard]] Mode mode(bool eager) const {
    const Mode mode = mode_.value_or(eager ? Mode::tune : Mode::best_known);
    return tuning_scopes_ > 0 && mode != Mode::pinned && mode != Mode::strict ? Mode::tune : mode;
  }
  static std::shared_ptr<void> tune_every_launch(const std::shared_ptr<Services>& self);

  [[nodiscard]] Background& background() { return own_.background; }
  [[nodiscard]] cache::Store& store() { return own_.store; }
  [[nodiscard]] const Log& log() const { return environment_.log; }
  [[nodiscard]] CacheWriter& writer() { return own_.writer; }
  [[nodiscard]] MemoryShare& memory_share() { return own_.memory_share; }
  [[nodiscard]] const Environment& environment() const { return environment_; }

  /// What a miss does on `device`. Under MPS, where a variant's fault would end the application, it tunes
  /// nothing unless the user has allowed that.
  Mode mode_on(const jit::Device& device, Mode mode);

  const jit::Driver& driver() {
    if (const jit::Driver* ready = own_.ready_driver.load(std::memory_order_acquire)) [[likely]]
      return *ready;
    return start_driver();
  }

  /// The result lives as long as this object.
  const jit::Device& device(int ordinal);

  /// Loads `recipe` into the current context, once. Its binary comes from the cache, without loading NVRTC,
  /// or else is compiled in this process, which needs no worker. `compiler` names the one whose binary is
  /// preferred.
  Built build(const jit::Recipe& recipe, const jit::Device& device, ContextId context,
              const std::string& compiler = {});

  /// The NVRTC for `device`, which this loads if need be.
  const jit::Toolkit& toolkit(const jit::Device& device) { return compiler_for(device).toolkit(); }

  /// Where and how a Tuner is to work.
  struct TunerTask {
    const tuner::Program& program;
    const jit::Device& device;
    std::stop_token stop;
    std::optional<std::uint64_t> memory_limit;  ///< Set for work in the background.
    bool doubt_lengths = false;                 ///< As in TuneOptions.
    std::function<void(const tuner::Progress&)> progress;
  };

  /// Throws an Error if no configuration worked.
  void tune(const TunerTask& task, const tuner::Sizes& sizes, std::optional<tuner::Workload> workload,
            Retune retune, bool for_launch);

  /// `settled` tells whether nothing is left to check for `request`.
  tuner::Findings verify(const TunerTask& task, const tuner::VerifyRequest& request, bool& settled);

  void check_lengths(const TunerTask& task, const tuner::Sizes& sizes, tuner::Workload copy);

  void set_progress_handler(std::function<void(const TuningProgress&)> handler);
  void report_progress(const TuningProgress& progress);

  void set_miss_handler(std::function<void(const Miss&)> handler);
  /// Calls the handler of misses, if there is one.
  void report_miss(const Miss& miss) noexcept;

  /// The dispatcher for `program`, shared with any Kernel that has the same one.
  std::shared_ptr<Dispatcher> dispatcher(tuner::Program program, Variation variation,
                                         const std::shared_ptr<Services>& self);

  /// Returns once background tuning and the recording of misses have nothing left to do.
  void wait();

  /// Ends background tuning, and records the use of the kernels, which may never be destroyed.
  void close() noexcept;

  /// Warns the user, unless the same message has been given before.
  void warn(const std::string& message) noexcept;

 private:
  [[gnu::noinline]] const jit::Driver& start_driver();
  const jit::Compiler& compiler_for(const jit::Device& device);
  jit::Binary binary(const jit::Recipe& recipe, const jit::Device& device, const std::string& compiler);

  /// Runs `work` with a new Tuner. Only one runs at a time, since two would disturb each other's times.
  void with_tuner(const TunerTask& task, const std::function<void(tuner::Tuner&, tuner::TuneOptions&)>& work);

  /// All that threads change. A forked child gets it anew.
  struct OfThisProcess {
    explicit OfThisProcess(Services& services);

    std::atomic<const jit::Driver*> ready_driver = nullptr;
    Environment environment;  ///< With its own record of the warnings given.

    Mutex mutex;  ///< It is never held for long.
    std::optional<jit::Driver> driver GUARDED_BY(mutex);
    std::map<int, jit::Device> devices GUARDED_BY(mutex);
    std::map<std::string, std::weak_ptr<Dispatcher>> dispatchers GUARDED_BY(mutex);
    /// By context, digest of the recipe and preferred compiler.
    std::map<std::tuple<ContextId, std::string, std::string>, Built> built GUARDED_BY(mutex);

    std::atomic<bool> warned_of_mps = false;
    Mutex compilers_mutex;
    /// By compute capability, since an old GPU needs an old NVRTC.
    std::map<int, jit::Compiler> compilers GUARDED_BY(compilers_mutex);
    cache::Store store;
    std::jthread opening;  ///< After the store, since its destructor waits for it.
    std::timed_mutex tuning_mutex;
    MemoryShare memory_share;
    CacheWriter writer;
    Background background;
  };

  Options options_;
  Environment environment_;
  tuner::Budget budget_;
  std::function<void(const Miss&)> on_miss_ GUARDED_BY(own_.mutex);
  std::function<void(const TuningProgress&)> on_progress_ GUARDED_BY(own_.mutex);
  std::optional<Mode> mode_;
  std::atomic<int> tuning_scopes_ = 0;
  OfThisProcess own_;
  InForkedChild renewal_{[this] { start_afresh(own_, *this); }};
};

}  // namespace autotune::runtime
