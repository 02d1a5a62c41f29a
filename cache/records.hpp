#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

#include "cache/key.hpp"

namespace autotune::cache {

/// The outcome of one compile. A compile that the source makes fail is kept too, with no image.
struct BinaryRecord {
  std::string report;  ///< JSON: what the compiler said about the kernel.
  std::string image;
};

/// What is known of a trial besides its configuration and status.
struct TrialFacts {
  std::optional<double> time_ms;  ///< Set only where a GPU measured it and the result was right.
  int launches = 0;
  int registers = 0;
  std::int64_t shared_bytes = 0;
  std::int64_t spill_bytes = 0;
  double occupancy = 0;  ///< Resident threads over the most that a multiprocessor holds.
  double compile_ms = 0;
  double at_seconds = 0;  ///< When it ended, from the start of its run.
  std::string reason;
  /// It failed for a cause outside the variant, such as a kill or a shortage of memory, so it is tried again.
  bool accident = false;
  std::optional<double> uncertainty_ms;  ///< The standard error of `time_ms`, for a trial of the finals.
  /// The largest difference from the reference's outputs, over the largest magnitude of that output.
  std::optional<double> error;
  // For each launch of a long run under the energy meter.
  std::optional<double> energy_mj;
  std::optional<double> sustained_ms;
  double ended = 0;  ///< In Unix time; 0 for a trial of format 1. See also WinnerTable::renew.
};

struct TrialRecord : TrialFacts {
  std::string config;  ///< A JSON object.
  std::string status;
  /// What it was measured on: empty for generated data, else "file:DIGEST" or "real:DIGEST". It is no part of
  /// the key.
  std::string data;
};

/// How much of the space the search behind a winner saw. The values are stored.
enum class Coverage { budget = 0, converged = 1, whole = 2 };

/// How long a launch would take at the GPU's limits. Each is empty where the spec or the GPU does not say.
struct Roofline {
  std::optional<double> memory_ms;
  std::optional<double> arithmetic_ms;
  std::optional<double> least_ms;  ///< No right measurement is below it, whatever caches and tensor cores do.

  bool operator==(const Roofline&) const = default;
};

/// A tuning has one winner for each space and objective.
struct WinnerRecord {
  TuningKey key;
  std::string name;
  std::string config;
  double time_ms = 0;
  std::string default_config;
  std::optional<double> default_ms;
  std::string reference;  ///< What the outputs were checked against.
  std::string compiler;   ///< BinaryKey::compiler of the binary that was checked and timed.
  std::int64_t trials = 0;
  double seconds = 0;
  Coverage coverage = Coverage::budget;
  bool under_load = false;   ///< Something else used the GPU while the finalists were timed.
  bool throttled = false;    ///< Heat or a power fault held the GPU's clocks down meanwhile.
  std::int64_t created = 0;  ///< Unix time.
  std::string size_class;    ///< Digest of the kernel and the class of its sizes, by which a launch finds it.
  /// Digest of the parameters' values and the constraints. It is empty for a winner from format 1.
  std::string space;
  std::string objective = "time";
  std::string data;          ///< As in TrialRecord.
  bool provisional = false;  ///< Another run may well find another winner, so an application tunes it again.
  std::string shapes;  ///< Digest of the problems that it was chosen for together; empty if it was alone.
  std::optional<double>
      loss;  ///< With `shapes`: the share by which it is worse than the best for its problem alone.
  Roofline roofline;
  // As in TrialFacts. A merge may keep the trials of another objective's run, which lack them.
  std::optional<double> energy_mj;
  std::optional<double> sustained_ms;

  void take_measurements_of(const TrialFacts& trial) {
    std::tie(time_ms, energy_mj, sustained_ms) =
        std::tie(trial.time_ms.value(), trial.energy_mj, trial.sustained_ms);
  }

  /// The least `remoteness` of a winner from another GPU or driver.
  static constexpr double kOtherDriver = 0.5;

  /// How far the winner's GPU and driver are from those of `here`. One unit counts as much as a problem of
  /// twice the size. Another driver adds little, and another architecture much.
  [[nodiscard]] double remoteness(const TuningKey& here) const {
    const bool same_gpu = key.gpu == here.gpu && key.cc == here.cc && key.sm_count == here.sm_count;
    return (same_gpu            ? (key.driver == here.driver ? 0 : kOtherDriver)
            : key.cc == here.cc ? 3
                                : 6) +
           (under_load ? 0.25 : 0);
  }
};

/// Whether one configuration gave right results in one kind of launch. The fields down to `method` are its
/// key.
struct CheckRecord {
  std::string kernel;  ///< As in TuningKey.
  std::string config;  ///< A JSON object.
  int cc = 0;
  int sm_count = 0;
  std::string problem;  ///< As in TuningKey.
  /// JSON about alignments, integer arguments and overlaps, which the cache does not interpret. It is empty
  /// for a launch as the spec describes it.
  std::string layout;
  std::string data;     ///< As in TrialRecord.
  std::string method;   ///< "search", "probe", "format-1" or the name of a compute-sanitizer tool.
  std::string outcome;  ///< "passed", "void", "timeout", "crashed" or "wrong_result".
  std::string reason;
  std::int64_t created = 0;  ///< Unix time in microseconds, which the caller sets.

  bool operator==(const CheckRecord&) const = default;
};

/// All that is needed to tune a kernel without its files.
struct KernelRecord {
  std::string kernel;  ///< As in TuningKey.
  std::string name;
  std::string bundle;
  // These two are not stored. They tell KernelTable::put which migrated rows are this kernel's.
  std::string former;  ///< The digest that format 1 gave the same program, or empty.
  std::string space;   ///< The WinnerRecord::space that the winners from format 1 get.
};

/// A problem that an application asked for. All fields but `count` are its key.
struct RequestRecord {
  std::string kernel;  ///< As in TuningKey.
  std::string problem;
  std::int64_t count = 1;          ///< Of its launches, and of the calls to tune it.
  std::string layout;              ///< As in CheckRecord.
  std::string tag;                 ///< As in TuningKey.
  std::string meter = "cold";      ///< As in TuningKey.
  std::string objective = "time";  ///< As in WinnerRecord.
};

}  // namespace autotune::cache
