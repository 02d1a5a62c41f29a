// A run is one tuning, in the form of the object that `autotune tune --json` prints. Every file of results,
// whichever tuner wrote it, is read into runs, and every one that autotune writes is made from runs.
#pragma once

#include <array>
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "cache/archive/history.hpp"

namespace autotune::tuner {

namespace json = boost::json;

/// Each run has an array `trials`. A trial has an object `config`, with the same keys in all of a run's
/// trials, a string `status`, and a `time_ms` above zero if and only if that is "ok". Any other field may be
/// missing.
using Runs = std::vector<json::object>;

/// The numbers that a trial has besides its time.
inline constexpr std::array<std::string_view, 7> kTrialFigures{
    "compile_ms", "launches", "registers", "shared_bytes", "spill_bytes", "occupancy", "at_seconds"};

/// The numbers that only some trials have.
inline constexpr std::array<std::string_view, 4> kTrialMetrics{"uncertainty_ms", "error", "energy_mj",
                                                               "sustained_ms"};

inline const json::array& trials_of(const json::object& run) { return run.at("trials").as_array(); }

/// For a run's `set`: the constants that `--set` has changed, as that flag takes them, in a fixed order.
std::string set_text(const json::object& constants);

/// Makes a trial of a run, with its figures rounded.
json::object trial_json(json::value config, std::string_view status, const cache::TrialFacts& facts);

/// Rounds to significant digits. The default suits times from the GPU, which are floats of about seven.
double rounded(double number, int digits = 6);

// These read JSON of any shape. What is missing or of another kind reads as empty, or as `kAbsent`.
inline const json::value kAbsent;
const json::object& members_of(const json::value& value);
const json::array& items_of(const json::value& value);
std::string_view string_of(const json::value& value);
std::optional<double> number_of(const json::value& value);
const json::value& field_of(const json::object& parent, std::string_view key);
const json::value& field_of(const json::value& parent, std::string_view key);

/// As `objective_text` gives it.
std::string objective_of(const json::object& run);

/// Throws an input Error that names `file` unless `runs` have the form that is described above.
void check_runs(const Runs& runs, const std::string& file);

json::object run_of(const cache::StoredTuning& tuning);

/// Writes T4 results. What that format has no place for stands in fields named "autotune".
std::string t4_text(const Runs& runs);

/// Writes a row for each trial. The runs must be of one kernel.
std::string csv_text(const Runs& runs);

/// Writes the report, an HTML page that needs no other file.
std::string page_text(const Runs& runs);

}  // namespace autotune::tuner
