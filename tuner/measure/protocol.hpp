#pragma once

#include <map>
#include <variant>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "base/spawn.hpp"
#include "jit/compile/batch.hpp"
#include "tuner/measure/trial.hpp"
#include "tuner/measure/workload.hpp"

// What the library and its workers say to each other. A worker first sends worker_greeting(), and then
// answers each Request with that request's Reply, or with a Failure.
namespace autotune::tuner {

/// Holds the version and a digest of the files that define the messages, so that a stale worker is noticed.
std::string_view worker_greeting();

struct Done {};

struct Failure {
  Error::Kind kind = Error::Kind::environment;
  std::string message;
};

/// A kernel of a binary, and how to launch it.
struct Launch {
  std::string image;
  std::string entry;
  std::vector<std::string> symbols;
  jit::Geometry geometry;
  std::vector<std::size_t> operands;  ///< The Workload's parameters count first, and then the locals.
};

/// A local with its fields written.
struct DraftedLocal {
  std::string name;
  std::size_t operand = 0;
  Making making;
  std::string draft;
};

/// What one configuration runs: launches in their order, which are measured and checked as one.
struct Plan {
  std::vector<Launch> launches;
  std::vector<Computed> computed;
  std::vector<DraftedLocal> locals;  ///< In the order of their operands.
};

/// For each quantity that a meter measures, its value in each sample.
using Metrics = std::map<std::string, std::vector<double>>;

inline constexpr const char* kTimeMetric = "time_ms";  ///< Every meter gives this one.
inline constexpr const char* kEnergyMetric = "energy_mj";

/// The meter for work that is checked and not timed.
inline constexpr const char* kPlainMeter = "plain";

/// What a reference left in one output. A buffer of partial sums counts as one element.
struct OutputSummary {
  std::string name;
  Bits count = 0;
  Bits changed = 0;    ///< Elements that are out of tolerance if nothing is launched.
  Bits unwritten = 0;  ///< Elements that still hold poison.
  Bits nans = 0;       ///< Other NaNs.
  bool floating = false;
  bool telling = false;   ///< The output would fail its comparison if nothing were launched.
  bool constant = false;  ///< All of it has one value; a lone element is 0.
  double spread = 0;      ///< The largest magnitude over the median one.
};

/// What went wrong, where the Status does not tell.
enum class Flaw {
  other,
  mismatch,
  not_a_number,   ///< A reference gave nothing but NaN.
  stray_write,    ///< It wrote where it may not, so the buffers must be staged again.
  out_of_bounds,  ///< It touched memory that is not mapped.
  misaligned,     ///< It made an access that is wider than its address allows.
  lost_worker,    ///< The worker crashed, which need not be the kernel's doing.
  accident,       ///< The worker was killed, memory was short, or the GPU itself failed.
};

struct Measurement {
  Status status = Status::ok;
  std::string reason;
  Flaw flaw = Flaw::other;
  Metrics metrics;
  double error = 0;                    ///< As in cache::TrialFacts.
  std::vector<OutputSummary> outputs;  ///< Only a reference has these.
  bool constant_inputs = false;        ///< Each input holds one value. It is set only with `survey_inputs`.
  std::string advice;  ///< If it was asked for: the key of the spec that would accept a mismatch.

  [[nodiscard]] bool ok() const { return status == Status::ok; }
  /// The time of the first sample; 0 if nothing ran.
  [[nodiscard]] double first_ms() const { return metrics.empty() ? 0 : metrics.at(kTimeMetric).front(); }
  /// Whether it failed in a way that proves nothing about the kernel.
  [[nodiscard]] bool spoilt() const { return flaw == Flaw::lost_worker || flaw == Flaw::accident; }
};

struct LoadCompiler {
  using Reply = jit::Toolkit;
  Environment environment;
  jit::Device device;
  fs::path folder;  ///< For precompiled headers. The worker may create it, and its parent removes it.
};

struct Compile {
  using Reply = jit::Binary;
  jit::TranslatedRecipe variant;
  std::string target;
};

struct CompileBatch {
  using Reply = jit::BatchResult;
  std::vector<jit::TranslatedRecipe> members;
  std::string target;
  int cpu_seconds = 0;  ///< The worker ends itself once the batch has used so much.
};

/// Precompiles the variant's opening, and replies with the milliseconds of CPU time that it took.
struct Precompile {
  using Reply = double;
  jit::TranslatedRecipe variant;
  std::string target;
};

/// Makes a compiler fork. The copy's socket and standard error follow this request, and the copy sends its
/// process id in place of a greeting.
struct Fork {
  using Reply = Done;
};

/// Starts the driver, without a context.
struct OpenDevice {
  using Reply = jit::Device;
  Environment environment;
  int ordinal = 0;
  std::string uuid;  ///< If set, it decides in place of the ordinal.
  /// The bytes of GPU memory that the worker may take, its context included.
  std::optional<std::uint64_t> memory_limit;
};

struct ListDevices {
  using Reply = std::vector<jit::Device>;
  Environment environment;
};

struct OpenContext {
  using Reply = Done;
};

/// Allocates and fills the buffers, in place of any earlier ones.
struct Stage {
  using Reply = Done;
  std::vector<std::string> probes;  ///< The binary of probes.cu, or one for each of its parts.
  Workload workload;
  std::string meter = kPlainMeter;
};

/// Runs a plan once, and keeps its outputs as the right ones.
struct RunReference {
  using Reply = Measurement;
  Plan plan;
  bool survey_inputs = true;
};

/// Measures a plan, and checks the outputs of every sample.
struct RunVariant {
  using Reply = Measurement;
  Plan plan;
  int samples = 1;
  bool advise = false;
};

/// Which written buffers are put back between the launches of one sample.
enum class Restore { integers, all };

inline bool is_put_back(const View& view, Restore which) {
  return view.written && !view.poisoned && !view.summed &&
         (which == Restore::all || view.type.family != Scalar::floating);
}

/// Measures a plan under that meter, which may launch it many times for each sample. The outputs are not
/// compared, since each launch works on those of the one before.
struct Repeat {
  using Reply = Measurement;
  Plan plan;
  int samples = 1;
  std::string meter = kPlainMeter;
  Restore restore = Restore::integers;
};

/// Writes the bytes of each output in turn to a file, as the last launch has left them.
struct SaveOutputs {
  using Reply = Done;
  fs::path file;
};

/// Replies with the bytes of GPU memory that a Stage could use.
struct AskMemory {
  using Reply = std::uint64_t;
};

/// Has the driver compile PTX.
struct Inspect {
  using Reply = jit::Resources;
  Launch launch;
};

/// Keeps the GPU busy, which raises its clocks, and replies with the share of that time that others took.
struct WatchLoad {
  using Reply = double;
  double milliseconds = 0;
};

/// Replies with the names of what is holding the GPU's clocks down.
struct AskThrottling {
  using Reply = std::vector<std::string>;
};

using Request = std::variant<LoadCompiler, Compile, CompileBatch, Precompile, Fork, OpenDevice, ListDevices,
                             OpenContext, Stage, RunReference, RunVariant, Repeat, Inspect, WatchLoad,
                             AskThrottling, AskMemory, SaveOutputs>;
using Reply = std::variant<Failure, Done, jit::Toolkit, jit::Binary, jit::BatchResult, jit::Device,
                           std::vector<jit::Device>, Measurement, jit::Resources, double,
                           std::vector<std::string>, std::uint64_t>;

std::string encode_message(const Request& request);
std::string encode_message(const Reply& reply);

/// A worker that is given a file of requests serves those in place of a socket, so that another program can
/// wrap it. It prints kPlayedMark once all of them have been answered.
std::string encode_script(const std::vector<Request>& requests);
std::vector<Request> decode_script(const std::string& bytes);
inline constexpr std::string_view kPlayedMark = "autotune-worker has played its script";

Request decode_request(const std::string& bytes);
Reply decode_reply(const std::string& bytes);

}  // namespace autotune::tuner
