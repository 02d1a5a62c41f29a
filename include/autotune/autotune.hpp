// The C++ interface of autotune. docs/library.md has the rules of threads and lifetimes.
#pragma once

#include <array>
#include <autotune/arg.hpp>
#include <autotune/error.hpp>
#include <autotune/host_arguments.hpp>
#include <autotune/spec_builder.hpp>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace autotune {

namespace runtime {
class Services;
class Launchable;
class PlainFunction;
}  // namespace runtime

/// The same type as cudaStream_t and CUstream. Null is the default stream, as it is to <<<>>> in the same
/// file.
using Stream = autotune_stream;

// What a null stream means differs between files, so the functions that take one have another symbol in each
// kind.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define AUTOTUNE_BY_FILE [[gnu::abi_tag("per_thread")]]
#define AUTOTUNE_STREAM(stream) autotune_own_stream(stream)
#else
#define AUTOTUNE_BY_FILE
#define AUTOTUNE_STREAM(stream) (stream)
#endif

/// Problem sizes, by name.
using Problem = std::map<std::string, std::int64_t>;

/// Values of a spec's parameters, or of its constants, by name.
using Values = std::map<std::string, std::variant<std::int64_t, double, bool, std::string>>;

/// What a launch does on a miss: when its class of sizes has no exact winner, or the winner was never checked
/// for a launch like it.
enum class Mode {
  best_known,  ///< Runs the best configuration that is known, and records the problem for later warming.
  tune,        ///< Tunes first, on a copy of the launch's arguments.
  background,  ///< As best_known, and tunes on such a copy meanwhile. Later launches get the winner.
  pinned,      ///< Runs the best that was known when the kernel was first used. Nothing changes that.
  strict,      ///< As pinned, but a miss throws a no_configuration Error, and nothing runs.
};

/// Takes "best-known", "tune", "background", "pinned" and "strict". Throws an input Error for anything else.
AUTOTUNE_API Mode mode_named(const std::string& name);

/// Where a configuration came from.
enum class Origin {
  exact,        ///< Tuned on this GPU and driver, for this class of sizes.
  provisional,  ///< The same, but timed under load, after an accident, or among other parameter values.
  other_size,   ///< Or another tag or objective.
  other_gpu,    ///< Or another driver.
  spec_default,
  reference,  ///< The spec's reference kernel runs, since the default is known to be wrong or too inexact.
};

enum class Retune {
  if_needed,
  force,  ///< Whatever the cache has.
};

struct Choice {
  Values config;
  Origin origin = Origin::spec_default;
  std::optional<double> time_ms;  ///< As measured when it was tuned; only for exact and provisional ones.
};

struct Verification {
  Choice choice;  ///< What a launch runs now.
  /// Those that it has had: "outputs", "probes", "memcheck", "racecheck" and "synccheck".
  std::vector<std::string> checks;
  std::vector<std::string> lessons;  ///< What the checks have shown of each configuration, in sentences.
};

/// A launch that had no winner to run.
struct Miss {
  std::string kernel;
  Problem problem;
  std::string reason;
};

/// How far a tuning run or a check has come.
struct TuningProgress {
  std::string kernel;  ///< It is empty during Session::wait.
  Problem problem;
  std::size_t trials = 0;
  std::optional<std::size_t> total;  ///< The search may end sooner.
  std::optional<double> best_ms;
  bool finished = false;
};

/// What a launch takes in one place of its arguments.
struct ArgumentInfo {
  enum class Kind {
    buffer,
    integer,
    boolean,
    real,
    complex,
    number,  ///< Its type is a template's.
    other,
  };

  std::string name;
  Kind kind = Kind::other;
  bool written = false;
  bool output = false;  ///< It is written, and is no work area.
};

struct [[gnu::abi_tag("objective")]] Options {
  std::string cache;         ///< Else AUTOTUNE_CACHE, else the XDG cache folder.
  std::string worker;        ///< Else AUTOTUNE_WORKER, else beside the library.
  std::optional<Mode> mode;  ///< Else AUTOTUNE_MODE, else best_known.
  std::string budget;        ///< Of each tuning run, such as "200" or "30s". Else the search stops by itself.
  int jobs = 0;              ///< Compiles at once while tuning; 0 to follow the machine.
  /// Gets each warning once, on any thread, and must not call autotune. Else they go to standard error.
  std::function<void(const std::string&)> on_warning;
  /// Read in order where `cache` has no answer, and never written. Else AUTOTUNE_SHARED_CACHES.
  std::vector<std::string> shared_caches;
  /// What kernels are tuned for, and whose winners they run: a meter such as "graph", a list such as
  /// "energy,within=5%", or a JSON object. Its keys replace those of each spec. Else AUTOTUNE_OBJECTIVE.
  std::string objective;
};

/// A tunable kernel. Thread-safe. It works in whichever context is current, and may outlive its Session.
///
/// The arguments are those of the spec, in its order, followed by a device pointer for each of its `symbols`.
/// An autotune_workspace may come last. `sizes` gives the problem sizes that no argument carries.
class AUTOTUNE_API Kernel {
 public:
  Kernel(Kernel&&) noexcept = default;
  Kernel& operator=(Kernel&&) noexcept = default;
  ~Kernel() = default;

  /// Queues one launch. Once warm, it allocates nothing, and its only lock is that of its stream's workspace.
  template <class... Args>
  AUTOTUNE_BY_FILE void operator()(Stream stream, const Args&... args) const {
    launch(stream, nullptr, std::array<Arg, sizeof...(Args)>{autotune::arg(args)...}.data(), sizeof...(Args));
  }
  template <class... Args>
  AUTOTUNE_BY_FILE void operator()(Stream stream, const Problem& sizes, const Args&... args) const {
    launch(stream, &sizes, std::array<Arg, sizeof...(Args)>{autotune::arg(args)...}.data(), sizeof...(Args));
  }
  AUTOTUNE_BY_FILE void launch(Stream stream, const Problem* sizes, const Arg* args,
                               std::size_t count) const {
    launch_in(AUTOTUNE_STREAM(stream), sizes, args, count);
  }

  /// Tunes on the data that the spec describes, unless there is an exact winner or the mode is pinned.
  /// Sizes that `problem` leaves out are the spec's. Without any, it tunes all problems of the objective.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Choice tune(const Problem& problem = {}, Retune retune = Retune::if_needed) const;

  /// Tunes on a copy of `args`, as they are once `stream` has drained, unless the winner comes from the same
  /// data. Nothing is launched on them.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  AUTOTUNE_BY_FILE Choice tune_on(Stream stream, const std::vector<Arg>& args, const Problem& sizes = {},
                                  Retune retune = Retune::if_needed) const {
    return tune_in(AUTOTUNE_STREAM(stream), args, sizes, retune);
  }

  /// Checks the winner and its fallbacks around `problem`, with compute-sanitizer too where that is
  /// installed. It times nothing. In the pinned and strict modes, only later sessions gain by it.
  Verification verify(const Problem& problem = {}) const;  // NOLINT(modernize-use-nodiscard)

  /// The same kernel for one kind of data, such as "banded". Each tag has winners of its own, and `tune_on`
  /// takes all data of a tag for alike.
  [[nodiscard]] Kernel with_tag(const std::string& tag) const;

  /// The same kernel, which launches this configuration without checks, and never tunes. A parameter that
  /// `config` leaves out has its default value.
  [[nodiscard]] Kernel with_config(const Values& config) const;

  /// The same kernel, whose right outputs `reference` writes. It runs on the thread that launches or tunes,
  /// and what it throws leaves that call. Change `name` whenever its meaning changes, since winners belong to
  /// that name.
  [[nodiscard]] Kernel with_reference(const std::string& name,
                                      std::function<void(const HostArguments&)> reference) const;

  /// The same with a `judge`, which gets each variant's outputs, and returns why they are wrong, or nothing.
  [[nodiscard]] Kernel with_judge(const std::string& name,
                                  std::function<std::string(const HostArguments&)> judge) const;

  /// How many launches have been misses, through this Kernel and equal ones of its Session.
  [[nodiscard]] std::int64_t misses() const;

  /// Writes the kernel and such a copy to the file `path`, for `autotune tune PATH`. It replaces no file but
  /// a capture.
  AUTOTUNE_BY_FILE void capture(const std::string& path, Stream stream, const std::vector<Arg>& args,
                                const Problem& sizes = {}) const {
    capture_in(path, AUTOTUNE_STREAM(stream), args, sizes);
  }

  /// What a launch would run. It compiles and loads that, but never tunes.
  [[nodiscard]] Choice lookup(const Problem& problem = {}) const;

  /// The bytes of an autotune_workspace that are enough for that, and for the default, at any alignment.
  [[nodiscard]] std::size_t workspace_bytes(const Problem& problem = {}) const;

  /// For a kernel from a SpecBuilder: writes the spec of its last launch to a .toml or .json file, and a
  /// source that was given as text beside it.
  void save_spec(const std::string& path) const;

  /// Its tunings that the cache has, as a JSON list of the objects that `autotune tune --json` prints.
  [[nodiscard]] std::string results() const;

  /// The same as the HTML page of `autotune report`; empty if there are none.
  [[nodiscard]] std::string report() const;

  [[nodiscard]] std::vector<ArgumentInfo> arguments() const;

  /// Whether it is worth passing buffers as autotune_views.
  [[nodiscard]] bool has_shapes() const;

 private:
  friend class Session;
  explicit Kernel(std::shared_ptr<runtime::Launchable> target) : target_(std::move(target)) {}

  // For these, null is the legacy stream.
  void launch_in(Stream stream, const Problem* sizes, const Arg* args, std::size_t count) const;
  [[nodiscard]] Choice tune_in(Stream stream, const std::vector<Arg>& args, const Problem& sizes,
                               Retune retune) const;
  void capture_in(const std::string& path, Stream stream, const std::vector<Arg>& args,
                  const Problem& sizes) const;

  std::shared_ptr<runtime::Launchable> target_;
};

/// For `tune_on` and `capture`: `kernel.tune_on(stream, autotune::args(n, x, y))`.
template <class... Args>
std::vector<Arg> args(const Args&... values) {
  return {autotune::arg(values)...};
}

struct Dim {
  Dim(std::int64_t width = 1, std::int64_t height = 1, std::int64_t depth = 1)
      : x(width), y(height), z(depth) {}
  std::int64_t x, y, z;
};

struct LaunchShape {
  Dim grid;
  Dim block;
  std::int64_t shared_bytes = 0;
};

/// A kernel that is compiled for the GPU at hand and cached, but not tuned. As thread-safe as Kernel.
class AUTOTUNE_API Function {
 public:
  Function(Function&&) noexcept = default;
  Function& operator=(Function&&) noexcept = default;
  ~Function() = default;

  template <class... Args>
  AUTOTUNE_BY_FILE void operator()(Stream stream, const LaunchShape& shape, const Args&... args) const {
    launch(stream, shape, std::array<Arg, sizeof...(Args)>{autotune::arg(args)...}.data(), sizeof...(Args));
  }
  AUTOTUNE_BY_FILE void launch(Stream stream, const LaunchShape& shape, const Arg* args,
                               std::size_t count) const {
    launch_in(AUTOTUNE_STREAM(stream), shape, args, count);
  }

 private:
  friend class Session;
  explicit Function(std::shared_ptr<runtime::PlainFunction> function) : function_(std::move(function)) {}

  void launch_in(Stream stream, const LaunchShape& shape, const Arg* args, std::size_t count) const;

  std::shared_ptr<runtime::PlainFunction> function_;
};

/// A cache, a policy and any background tuning. Thread-safe. It touches no GPU until a kernel needs one.
class AUTOTUNE_API Session {
 public:
  explicit Session(Options options = {});
  Session(Session&&) noexcept = default;
  Session& operator=(Session&& other) noexcept {
    services_.swap(other.services_);
    return *this;
  }
  /// Ends background tuning at once; its finished trials are kept.
  ~Session();

  /// `spec` is a .toml or .json spec, a T1 file or a bundled kernel's name. The files are read now.
  [[nodiscard]] Kernel kernel(const std::string& spec, const Values& constants = {}) const;

  /// From the text of a spec, which needs no `source` key, and the text of its source.
  [[nodiscard]] Kernel kernel_from_text(const std::string& spec, const std::string& source,
                                        const Values& constants = {}) const;

  /// Its launches complete the spec. Unless the session was given a mode, they tune as in Mode::tune.
  [[nodiscard]] Kernel kernel(const SpecBuilder& spec) const;

  /// Plain JIT of the kernel `name` in `source`. It is compiled now, for the current device.
  [[nodiscard]] Function compile(const std::string& source, const std::string& name,
                                 const std::vector<std::string>& options = {}) const;

  /// Returns once no background tuning is left.
  void wait() const;

  /// `handler` gets the first miss of each kind in each class of sizes, on the launching thread and before
  /// the launch. It must not call autotune, and what it throws is ignored.
  void on_miss(std::function<void(const Miss&)> handler) const;

  /// `handler` runs every 20 ms on each thread that waits for tuning or a check. If it throws, that work
  /// stops at once, keeps its finished trials, and the exception leaves the call. It must not call autotune.
  void on_progress(std::function<void(const TuningProgress&)> handler) const;

  /// While the result lives, every launch of the session is in Mode::tune, unless the session is pinned or
  /// strict.
  [[nodiscard]] std::shared_ptr<void> tune_every_launch() const;

 private:
  std::shared_ptr<runtime::Services> services_;
};

#undef AUTOTUNE_BY_FILE
#undef AUTOTUNE_STREAM

}  // namespace autotune
