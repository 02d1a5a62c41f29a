#pragma once

#include <variant>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "jit/recipe.hpp"
#include "tuner/measure/trial.hpp"
#include "tuner/measure/workload.hpp"

// What the library and its workers say to each other. A worker first sends worker_greeting(), and then
// answers each Request with that request's Reply, or with a Failure.
namespace autotune::tuner {

/// Holds the version and a digest of the files that define the messages, so that a stale worker is noticed.
std::string_view worker_greeting();

/// The descriptor on which a worker finds its socket.
inline constexpr int kWorkerSocket = 3;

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
  std::vector<Computed> computed;
};

struct Measurement {
  Status status = Status::ok;
  std::string reason;
  std::vector<double> times_ms;
  bool damaged = false;            ///< It wrote where it may not, so the buffers must be staged again.
  std::vector<std::string> notes;  ///< Doubts about a reference's output.
};

struct LoadCompiler {
  using Reply = jit::Toolkit;
  Environment environment;
  jit::Device device;
  fs::path folder;  ///< For precompiled headers. The worker may create it, and its parent removes it.
};

struct Compile {
  using Reply = jit::Binary;
  jit::Recipe recipe;
  std::string target;
};

/// Starts the driver, without a context.
struct OpenDevice {
  using Reply = jit::Device;
  Environment environment;
  int ordinal = 0;
  std::string uuid;  ///< If set, it decides in place of the ordinal.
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
  std::string probes;  ///< The binary of probes.cu.
  Workload workload;
};

/// Runs a kernel once, and keeps its outputs as the right ones.
struct RunReference {
  using Reply = Measurement;
  Launch launch;
};

/// Times a kernel, and checks the outputs of every launch.
struct RunVariant {
  using Reply = Measurement;
  Launch launch;
  int launches = 1;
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

using Request = std::variant<LoadCompiler, Compile, OpenDevice, ListDevices, OpenContext, Stage, RunReference,
                             RunVariant, Inspect, WatchLoad, AskThrottling>;
using Reply = std::variant<Failure, Done, jit::Toolkit, jit::Binary, jit::Device, std::vector<jit::Device>,
                           Measurement, jit::Resources, double, std::vector<std::string>>;

std::string encode_message(const Request& request);
std::string encode_message(const Reply& reply);
Request decode_request(const std::string& bytes);
Reply decode_reply(const std::string& bytes);

}  // namespace autotune::tuner
