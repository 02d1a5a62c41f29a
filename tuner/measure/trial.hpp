#pragma once

#include <array>
#include <string_view>

#include "autotune/error.hpp"
#include "cache/records.hpp"
#include "jit/compile/binary.hpp"
#include "jit/cuda/toolkit.hpp"
#include "tuner/problem/binding.hpp"

namespace autotune::tuner {

enum class Status { ok, over_limit, compile_error, compile_timeout, crashed, timeout, wrong_result };

inline constexpr std::array<std::string_view, 7> kStatusNames{
    "ok", "over_limit", "compile_error", "compile_timeout", "crashed", "timeout", "wrong_result"};

inline std::string_view name_of(Status status) { return kStatusNames[static_cast<std::size_t>(status)]; }

/// Stands between the two values in the reason of a wrong output. Stored trials are told apart by it.
inline constexpr std::string_view kMismatchWords = ", and should be ";

/// What became of one configuration.
struct Trial : cache::TrialFacts {
  Config config;
  Status status = Status::ok;
  bool convicted = false;  ///< It failed by its own doing, and not by a limit, a deadline or an accident.
  std::string data;        ///< The name of the data on which it ran.
  std::string compiler;    ///< As Binary::compiler gives it. It is not stored.

  [[nodiscard]] bool ok() const { return status == Status::ok; }

  /// Whether it kept to its buffers, and its outputs were not the reference's.
  [[nodiscard]] bool disagreed() const {
    return status == Status::wrong_result && reason.find(kMismatchWords) != std::string::npos;
  }

  void fail(Status how, std::string why) {
    status = how;
    reason = std::move(why);
    time_ms = uncertainty_ms = error = energy_mj = sustained_ms = std::nullopt;
  }

  /// Takes the compiler's figures where they are larger than those of another step, and its first failure.
  void note(const jit::Binary& binary);

  /// Fails it unless `step` can be launched with its configuration, and returns how. A trial that has failed
  /// stays as it is.
  jit::Geometry apply_limits(const Binding& binding, const Step& step, const jit::Resources& resources);

  /// The same for all that it runs, as far as that shows before compiling.
  void apply_limits(const Binding& binding, const Steps& steps);
};

/// The reason of a trial for a broken limit, with the step's name if the spec has several.
std::string violation_in(const Spec& spec, const Step& step, const std::string& violation);

cache::TrialRecord to_record(const Spec& spec, const Trial& trial);

/// Leaves out records that do not fit the spec.
std::vector<Trial> from_records(const Spec& spec, const std::vector<cache::TrialRecord>& records);

/// Those of `trials` that may win under `objective`, the best first.
std::vector<Trial> standings_of(const Objective& objective, const std::vector<Trial>& trials);

/// Whether `trials` show `config` to be right, but beyond the objective's limit on the error.
bool is_too_inexact(const Objective& objective, const std::vector<Trial>& trials, const Config& config);

/// How many trials have each status, indexed by Status.
std::array<std::size_t, kStatusNames.size()> count_statuses(const std::vector<Trial>& trials);

/// Whether a launch should try no further. A source that keeps failing to compile has a mistake in it, and
/// the caller should hear so soon.
inline bool hopeless(const std::vector<Trial>& failures) {
  return failures.size() == 4 &&
         count_statuses(failures)[static_cast<std::size_t>(Status::compile_error)] == 4;
}

/// Throws `error`, with the spec's file in front if it is about input and lacks it. Workers know no file
/// names.
[[noreturn]] void throw_naming(const Spec& spec, const Error& error);

/// For a run in which nothing worked: where it ran, the counts by status, and the first reason of each.
std::string explain_failure(const Spec& spec, const std::vector<Trial>& trials, const jit::Device& device,
                            const jit::Toolkit& toolkit);

}  // namespace autotune::tuner
